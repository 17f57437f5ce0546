#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"

// Block quantisation of a gradient, 128 values per block. A block holds its maximum magnitude,
// rounded up to a bfloat16, then one code of `bits` bits (2 to 8) per value. The 2^bits - 1 levels
// are uniform and symmetric about zero.

namespace airsum::learning {

std::size_t compute_quantised_size(std::size_t value_count, int bits);

/// Uses stochastic rounding, so the result is unbiased. `values` must be finite.
std::vector<std::uint8_t> quantise(std::span<const float> values, int bits, Seed seed);

/// Adds `weight` times the dequantised values to `sum`.
void add_quantised(std::span<float> sum, std::span<const std::uint8_t> bytes, int bits,
                   float weight);

}  // namespace airsum::learning
