#include "dsp/hadamard.hpp"

#include <cstring>

#include "core/simd.hpp"

namespace airsum::dsp {
namespace {

using FloatVector8 = float __attribute__((vector_size(32)));

constexpr std::size_t kLeafSize = 32;
constexpr std::size_t kMaxInCacheSize = 4096;

/// The three butterfly stages within one 8-element vector.
AIRSUM_INLINE void apply_intra_vector_stages(const float* source, FloatVector8& x) {
  std::memcpy(&x, source, sizeof x);
  x = x * FloatVector8{1, -1, 1, -1, 1, -1, 1, -1} +
      __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6);
  x = x * FloatVector8{1, 1, -1, -1, 1, 1, -1, -1} +
      __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5);
  x = x * FloatVector8{1, 1, 1, 1, -1, -1, -1, -1} +
      __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3);
}

template <class T>
AIRSUM_INLINE void apply_butterfly(T& a, T& b) {
  const T sum = a + b;
  b = a - b;
  a = sum;
}

template <class T>
AIRSUM_INLINE void apply_butterfly(T& a, T& b, T& c, T& d) {
  apply_butterfly(a, b);
  apply_butterfly(c, d);
  apply_butterfly(a, c);
  apply_butterfly(b, d);
}

AIRSUM_SIMD void transform_leaves(float* x, std::size_t size) {
  for (; size > 0; size -= kLeafSize, x += kLeafSize) {
    FloatVector8 a;
    FloatVector8 b;
    FloatVector8 c;
    FloatVector8 d;
    apply_intra_vector_stages(x, a);
    apply_intra_vector_stages(x + 8, b);
    apply_intra_vector_stages(x + 16, c);
    apply_intra_vector_stages(x + 24, d);
    apply_butterfly(a, b, c, d);
    std::memcpy(x, &a, sizeof a);
    std::memcpy(x + 8, &b, sizeof b);
    std::memcpy(x + 16, &c, sizeof c);
    std::memcpy(x + 24, &d, sizeof d);
  }
}

/// The stages with a butterfly distance of at least `step`, two per pass.
AIRSUM_SIMD void apply_outer_stages(float* values, std::size_t size, std::size_t step) {
  for (; 4 * step <= size; step *= 4) {
    for (float* x = values; x < values + size; x += 4 * step) {
#pragma omp simd
      for (std::size_t i = 0; i < step; ++i) {
        float a = x[i];
        float b = x[i + step];
        float c = x[i + 2 * step];
        float d = x[i + 3 * step];
        apply_butterfly(a, b, c, d);
        x[i] = a;
        x[i + step] = b;
        x[i + 2 * step] = c;
        x[i + 3 * step] = d;
      }
    }
  }
  if (step == size) return;
#pragma omp simd
  for (std::size_t i = 0; i < step; ++i) apply_butterfly(values[i], values[i + step]);
}

}  // namespace

void apply_hadamard_transform(std::span<float> values) {
  const std::size_t size = values.size();
  if (size <= kMaxInCacheSize) {
    transform_leaves(values.data(), size);
    apply_outer_stages(values.data(), size, kLeafSize);
    return;
  }
  const std::size_t quarter = size / 4;
  for (std::size_t i = 0; i < 4; ++i)
    apply_hadamard_transform(values.subspan(i * quarter, quarter));
  apply_outer_stages(values.data(), size, quarter);
}

}  // namespace airsum::dsp
