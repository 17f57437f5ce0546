#include "core/vectors.hpp"

#include <algorithm>
#include <array>
#include <boost/math/statistics/univariate_statistics.hpp>

#include "core/simd.hpp"
#include "core/threading/parallel.hpp"
#include "core/units.hpp"

namespace airsum {
namespace {

/// Adds row `k`, and row k + 1 if it exists, to `sums`. Processing two rows halves the loads and
/// stores of `sums`.
AIRSUM_INLINE void add_rows(std::span<const RowView> rows, std::span<const double> weights,
                            std::size_t k, std::size_t first, std::span<double> sums,
                            double* energies) {
  const bool has_second_row = k + 1 < rows.size();
  const auto get_weight = [&](std::size_t row) { return weights.empty() ? 1 : weights[row]; };
  const float* a = &rows[k][first];
  const float* b = has_second_row ? &rows[k + 1][first] : a;
  const double a_weight = get_weight(k);
  const double b_weight = has_second_row ? get_weight(k + 1) : 0;
  double* accumulators = sums.data();
  double a_energy = 0;
  double b_energy = 0;
#pragma omp simd reduction(+ : a_energy, b_energy)
  for (std::size_t i = 0; i < sums.size(); ++i) {
    accumulators[i] = accumulators[i] + a_weight * a[i] + b_weight * b[i];
    a_energy += double{a[i]} * a[i];
    b_energy += double{b[i]} * b[i];
  }
  if (energies == nullptr) return;
  energies[k] += a_energy;
  if (has_second_row) energies[k + 1] += b_energy;
}

/// Also adds each row's sum of squares to `energies`, unless that is null.
AIRSUM_SIMD void compute_column_means(std::span<const RowView> rows,
                                      std::span<const double> weights, std::size_t first,
                                      std::span<float> mean, double* energies) {
  constexpr std::size_t kBlockLength = 2048;
  alignas(64) std::array<double, kBlockLength> sums;
  const double normalization = weights.empty() ? 1 / static_cast<double>(rows.size()) : 1;
  for (std::size_t offset = 0; offset < mean.size(); offset += kBlockLength) {
    const std::size_t count = std::min(kBlockLength, mean.size() - offset);
    std::fill_n(sums.begin(), count, 0);
    const std::span block_sums = std::span(sums).first(count);
    for (std::size_t k = 0; k < rows.size(); k += 2)
      add_rows(rows, weights, k, first + offset, block_sums, energies);
    for (std::size_t i = 0; i < count; ++i)
      mean[offset + i] = static_cast<float>(sums[i] * normalization);
  }
}

constexpr std::size_t kColumnsPerChunk = 1UZ << 19;

}  // namespace

void compute_row_mean(std::span<const RowView> rows, Buffer<float>& mean,
                      std::span<const double> weights) {
  mean.resize(rows.front().size());
  parallel_for_chunks(mean.size(), kColumnsPerChunk, 1, [&](std::size_t first, std::size_t count) {
    compute_column_means(rows, weights, first, std::span(mean).subspan(first, count), nullptr);
  });
}

void compute_mean_and_norms(std::span<const RowView> rows, Buffer<float>& mean,
                            std::vector<double>& norms) {
  mean.resize(rows.front().size());
  norms.assign(ceil_div(mean.size(), kColumnsPerChunk) * rows.size(), 0);
  parallel_for_chunks(mean.size(), kColumnsPerChunk, 1, [&](std::size_t first, std::size_t count) {
    compute_column_means(rows, {}, first, std::span(mean).subspan(first, count),
                         &norms[first / kColumnsPerChunk * rows.size()]);
  });
  for (std::size_t n = rows.size(); n < norms.size(); ++n) norms[n % rows.size()] += norms[n];
  norms.resize(rows.size());
  for (double& norm : norms) norm = std::sqrt(norm);
}

AIRSUM_SIMD double compute_squared_norm(std::span<const float> values) {
  const float* x = values.data();
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(32)
  for (std::size_t i = 0; i < values.size(); ++i) sum += double{x[i]} * x[i];
  return sum;
}

AIRSUM_SIMD double compute_squared_distance(std::span<const float> a, std::span<const float> b) {
  const float* x = a.data();
  const float* y = b.data();
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(32)
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double difference = double{x[i]} - y[i];
    sum += difference * difference;
  }
  return sum;
}

AIRSUM_SIMD void add_scaled(std::span<float> sum, std::span<const float> values, float weight) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += weight * values[i];
}

AIRSUM_SIMD void scale_values(std::span<float> values, float factor) {
  for (float& value : values) value *= factor;
}

double median(std::vector<double> values) { return boost::math::statistics::median(values); }

}  // namespace airsum
