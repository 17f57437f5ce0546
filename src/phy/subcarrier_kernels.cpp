#include "phy/subcarrier_kernels.hpp"

#include <array>

#include "core/simd.hpp"

namespace airsum::phy {
namespace {

template <class Size>
AIRSUM_SIMD float run_dot_product(Size size, const float* a, const float* b) {
  constexpr std::size_t kLaneCount = 8;
  static_assert(kSubcarrierGranularity % kLaneCount == 0);
  std::array<float, kLaneCount> sums{};
  for (std::size_t first = 0; first < size.get_value(); first += kLaneCount) {
#pragma omp simd
    for (std::size_t i = 0; i < kLaneCount; ++i) sums[i] += a[first + i] * b[first + i];
  }
  return (sums[0] + sums[4]) + (sums[1] + sums[5]) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

template <class Size>
AIRSUM_SIMD void run_complex_product(Size size, const float* __restrict a,
                                     const float* __restrict b, float* __restrict output) {
  for (std::size_t i = 0; i < size.get_value(); ++i) {
    output[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    output[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
  }
}

template <class Size>
AIRSUM_SIMD void run_real_product(Size size, const float* __restrict reals,
                                  const float* __restrict interleaved, float* __restrict output) {
  for (std::size_t i = 0; i < size.get_value(); ++i) {
    output[2 * i] = reals[i] * interleaved[2 * i];
    output[2 * i + 1] = reals[i] * interleaved[2 * i + 1];
  }
}

}  // namespace

float compute_dot_product(std::size_t count, const float* a, const float* b) {
  return dispatch_on_subcarrier_count(count,
                                      [&](auto size) { return run_dot_product(size, a, b); });
}

void multiply_interleaved(std::size_t count, const float* a, const float* b, float* output) {
  dispatch_on_subcarrier_count(count, [&](auto size) { run_complex_product(size, a, b, output); });
}

void multiply_by_reals(std::size_t count, const float* reals, const float* interleaved,
                       float* output) {
  dispatch_on_subcarrier_count(
      count, [&](auto size) { run_real_product(size, reals, interleaved, output); });
}

}  // namespace airsum::phy
