#include "learning/batch_sum.hpp"

#include <algorithm>
#include <array>

#include "core/simd.hpp"

namespace airsum::learning {
namespace {

using FloatVector [[gnu::vector_size(kSimdWidth * sizeof(float)), gnu::may_alias]] = float;

/// Horizontal add: sums adjacent SIMD lanes of `a`, then of `b`, within each 128-bit half.
#define AIRSUM_HADD(a, b)                                     \
  (__builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) + \
   __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15))

/// Each stage is a separate loop, so that many loads are in flight at once.
template <class Width>
AIRSUM_INLINE void add_rows(const FloatVector* __restrict rows, std::uint64_t row_count,
                            Width width, std::size_t batch_size, Seed seed,
                            const FloatVector* __restrict point, FloatVector* __restrict sum) {
  constexpr std::size_t kChunkRows = 128;
  std::array<std::uint32_t, kChunkRows> row_offsets;
  alignas(FloatVector) std::array<float, kChunkRows> errors;
  for (std::size_t first = 0; first < batch_size; first += kChunkRows) {
    for (std::size_t i = 0; i < kChunkRows / 2; ++i) {
      const std::uint64_t word = seed.generate_u64(first + i);
      row_offsets[i] = static_cast<std::uint32_t>((word >> 32) * row_count >> 32) * width;
      row_offsets[i + kChunkRows / 2] =
          static_cast<std::uint32_t>((word & 0xFFFFFFFF) * row_count >> 32) * width;
    }
    const std::size_t size = std::min(kChunkRows, batch_size - first);

    // Process eight rows together to share the horizontal additions.
    for (std::size_t offset = 0; offset < size; offset += kSimdWidth) {
      // NOLINTNEXTLINE(modernize-avoid-c-arrays): a template would drop the attributes
      FloatVector p[kSimdWidth];
      for (std::size_t i = 0; i < kSimdWidth; ++i) {
        const FloatVector* row = rows + row_offsets[offset + i];
        p[i] = row[0] * point[0];
        for (std::size_t v = 1; v < width; ++v) p[i] += row[v] * point[v];
      }
      const FloatVector low = AIRSUM_HADD(AIRSUM_HADD(p[0], p[1]), AIRSUM_HADD(p[2], p[3]));
      const FloatVector high = AIRSUM_HADD(AIRSUM_HADD(p[4], p[5]), AIRSUM_HADD(p[6], p[7]));
      *reinterpret_cast<FloatVector*>(&errors[offset]) =
          __builtin_shufflevector(low, high, 0, 1, 2, 3, 8, 9, 10, 11) +
          __builtin_shufflevector(low, high, 4, 5, 6, 7, 12, 13, 14, 15);
    }
    for (std::size_t i = size; i % kSimdWidth != 0; ++i) errors[i] = 0;

    for (std::size_t offset = 0; offset < size; offset += 4) {
      for (std::size_t v = 0; v < width; ++v) {
        const auto* column = rows + v;
        sum[v] += (errors[offset] * column[row_offsets[offset]] +
                   errors[offset + 1] * column[row_offsets[offset + 1]]) +
                  (errors[offset + 2] * column[row_offsets[offset + 2]] +
                   errors[offset + 3] * column[row_offsets[offset + 3]]);
      }
    }
  }
}

}  // namespace

AIRSUM_SIMD void add_batch(const float* rows, std::size_t row_count, std::size_t width,
                           std::size_t batch_size, Seed seed, const float* point, float* sum) {
  const auto* in = reinterpret_cast<const FloatVector*>(rows);
  const auto* point_vectors = reinterpret_cast<const FloatVector*>(point);
  auto* out = reinterpret_cast<FloatVector*>(sum);
  if (width == 2)
    return add_rows(in, row_count, std::integral_constant<std::size_t, 2>(), batch_size, seed,
                    point_vectors, out);
  add_rows(in, row_count, width, batch_size, seed, point_vectors, out);
}

}  // namespace airsum::learning
