#pragma once

#include "core/random.hpp"

namespace airsum::learning {

inline constexpr std::size_t kSimdWidth = 8;

/// Adds row * dot(row, point) to `sum` for `batch_size` rows sampled from the `row_count` at
/// `rows`. Each vector has `width` * kSimdWidth values and is aligned to kSimdWidth values.
void add_batch(const float* rows, std::size_t row_count, std::size_t width, std::size_t batch_size,
               Seed seed, const float* point, float* sum);

}  // namespace airsum::learning
