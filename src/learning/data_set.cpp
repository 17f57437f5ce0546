#include "learning/data_set.hpp"

#include <algorithm>
#include <numeric>

#include "core/simd.hpp"

namespace airsum::learning {
namespace {

AIRSUM_SIMD void scale_pixels(const std::uint8_t* image, std::span<float> out) {
  float* x = out.data();
#pragma omp simd
  for (std::size_t i = 0; i < out.size(); ++i) x[i] = static_cast<float>(image[i]) * (1.0F / 255);
}

}  // namespace

std::size_t DatasetSplit::get_feature_count() const {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

void DatasetSplit::copy_sample(std::size_t index, std::span<float> out) const {
  const std::size_t first = (rows.empty() ? index : rows[index]) * out.size();
  if (table.empty()) return scale_pixels(&pixels[first], out);
  std::copy_n(&table[first], out.size(), out.begin());
}

}  // namespace airsum::learning
