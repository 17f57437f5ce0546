#pragma once

// SIMD kernels over one OFDM symbol. Each array has one real value, or one I/Q pair, for each of
// `count` subcarriers.

#include "dsp/size_dispatch.hpp"
#include "phy/numerology.hpp"

namespace airsum::phy {

/// Kernels are specialised for the default numerology. See dsp/size_dispatch.hpp.
auto dispatch_on_subcarrier_count(std::size_t count, const auto& kernel) {
  return dsp::dispatch_on_size<kDefaultNumerology.get_active_subcarrier_count(),
                               kMaxActiveSubcarrierCount>(count, kernel);
}

float compute_dot_product(std::size_t count, const float* a, const float* b);
void multiply_interleaved(std::size_t count, const float* a, const float* b, float* output);
void multiply_by_reals(std::size_t count, const float* reals, const float* interleaved,
                       float* output);

}  // namespace airsum::phy
