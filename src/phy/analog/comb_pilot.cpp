#include "phy/analog/comb_pilot.hpp"

#include <Eigen/Core>
#include <vector>

#include "core/binary_archive.hpp"
#include "core/simd.hpp"
#include "core/vectors.hpp"
#include "dsp/table_cache.hpp"
#include "phy/precoder.hpp"
#include "phy/sounding.hpp"

namespace airsum::phy {
namespace {

constexpr int kMaxCombSpacing = 8;
static_assert(kSubcarrierGranularity % kMaxCombSpacing == 0);

/// Above this order, a fit to equally spaced points amplifies the noise at the band's edges.
int get_max_comb_order(int subcarrier_count, int spacing) {
  if (spacing == 1) return get_max_response_order(subcarrier_count);
  return static_cast<int>(1.7 * std::sqrt(subcarrier_count / static_cast<double>(spacing)));
}

/// The QR decomposition of the polynomials on one comb. Its leading part solves any lower order.
struct CombFactors {
  Eigen::MatrixXf q;
  Eigen::MatrixXf r;
};

struct CombTable {
  explicit CombTable(int subcarrier_count) : combs(2UZ * kMaxCombSpacing) {
    // The polynomials depend only on the subcarrier count.
    const Eigen::Map<const Eigen::MatrixXf> polynomials(
        get_polynomial_values({kMaxFftSize, kMaxFftSize / 8, subcarrier_count}).data(),
        subcarrier_count, get_max_response_order(subcarrier_count));
    for (int spacing = 2; spacing <= kMaxCombSpacing; spacing *= 2) {
      const int order = get_max_comb_order(subcarrier_count, spacing);
      for (int offset = 0; offset < spacing; ++offset) {
        auto& [q, r] = combs[spacing + offset];
        q.resize(subcarrier_count / spacing, order);
        for (Eigen::Index row = 0; row < q.rows(); ++row)
          q.row(row) = polynomials.row(offset + row * spacing).head(order);
        r.setZero(order, order);
        for (int n = 0; n < order; ++n) {  // Gram-Schmidt
          for (int m = 0; m < n; ++m) q.col(n) -= (r(m, n) = q.col(m).dot(q.col(n))) * q.col(m);
          q.col(n) /= r(n, n) = q.col(n).norm();
        }
      }
    }
  }

  std::vector<CombFactors> combs;  ///< At index spacing + offset
};

AIRSUM_SIMD Sample project_points(std::span<const float> interleaved, const float* column) {
  float re = 0;
  float im = 0;
#pragma omp simd reduction(+ : re, im)
  for (std::size_t i = 0; i < interleaved.size() / 2; ++i) {
    re += column[i] * interleaved[2 * i];
    im += column[i] * interleaved[2 * i + 1];
  }
  return {re, im};
}

}  // namespace

double ResponseMeasurement::compute_energy() const {
  return compute_squared_norm(as_interleaved_floats(coefficients));
}

void serialize(Archive& archive, ResponseMeasurement& measurement) {
  archive(measurement.variance);
  archive.require_positive("ResponseMeasurement.variance", measurement.variance);
  serialize_size(archive, "ResponseMeasurement.order", measurement.coefficients);
  for (float& component : as_interleaved_floats(measurement.coefficients)) {
    archive(component);
    archive.require_finite("ResponseMeasurement.coefficients", component);
  }
}

int select_comb_spacing(const Numerology& numerology, int order, int device_count) {
  int spacing = kMaxCombSpacing;
  while (spacing > 1 &&
         (spacing >= 2 * device_count ||
          order > get_max_comb_order(numerology.get_active_subcarrier_count(), spacing))) {
    spacing /= 2;
  }
  return spacing;
}

Spectrum make_comb_pilot(const Numerology& numerology, int spacing, int offset, double amplitude) {
  const Spectrum& sequence = get_zadoff_chu_sequence(numerology);
  const auto factor = static_cast<float>(amplitude * std::sqrt(spacing));
  Spectrum pilot(numerology);
  for (std::size_t i = offset; i < pilot.size(); i += spacing)
    pilot[i] = factor * sequence[i] * get_pilot(numerology, 1)[i];
  return pilot;
}

Spectrum remove_comb_sequence(const Numerology& numerology, const Spectrum& values) {
  return remove_pilot(values, get_pilot(numerology, 1));
}

ResponseMeasurement fit_comb_pilot(const Numerology& numerology, const Spectrum& values,
                                   int spacing, int offset, int order) {
  const int count = numerology.get_active_subcarrier_count();
  const int point_count = count / spacing;
  Spectrum points = Spectrum::make_for_overwrite(point_count);
  for (int i = 0; i < point_count; ++i) points[i] = values[offset + i * spacing];
  const double total_energy = point_count * compute_mean_power(points);

  const CombFactors& comb =
      dsp::get_cached_table<CombTable, kMaxActiveSubcarrierCount>(count).combs[spacing + offset];
  const float* const q = spacing == 1 ? get_polynomial_values(numerology).data() : comb.q.data();
  ResponseMeasurement result;
  ResponseCoefficients& coefficients = result.coefficients;
  double residual_energy = total_energy;
  for (std::ptrdiff_t n = 0; n < order; ++n)
    residual_energy -= std::norm(coefficients.emplace_back(
        project_points(as_interleaved_floats(points), q + n * point_count)));
  for (int n = order - 1; n >= 0 && spacing > 1; --n) {
    for (int m = n + 1; m < order; ++m) coefficients[n] -= comb.r(n, m) * coefficients[m];
    coefficients[n] /= comb.r(n, n);
  }
  for (Sample& coefficient : coefficients) coefficient /= std::sqrt(static_cast<float>(spacing));
  // The lower limits cover float32 rounding and an all-zero input.
  result.variance = std::max({residual_energy, 1e-6 * total_energy, 1e-20}) / (point_count - order);
  return result;
}

}  // namespace airsum::phy
