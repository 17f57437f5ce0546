#include "phy/reciprocity_estimator.hpp"

#include <Eigen/Core>

namespace airsum::phy {
namespace {

/// Sufficient for the passband ripple of a radio's filters.
constexpr int kMaxTerms = 8;
/// The penalty per coefficient, in noise variances. It is high because the coefficients are reused
/// after the fading changes, so an overfit causes a persistent error.
constexpr double kTermPenalty = 9;

/// Stored inline, so that the estimator does not allocate.
template <class T>
using SubcarrierArray =
    Eigen::Array<T, Eigen::Dynamic, 1, Eigen::ColMajor, kMaxActiveSubcarrierCount, 1>;
using RealArray = SubcarrierArray<double>;
using ComplexArray = SubcarrierArray<std::complex<double>>;
using BasisMatrix = Eigen::Matrix<double, Eigen::Dynamic, kMaxTerms, Eigen::ColMajor,
                                  kMaxActiveSubcarrierCount, kMaxTerms>;

ComplexArray to_double_precision(const Spectrum& spectrum) {
  return Eigen::Map<const SubcarrierArray<Sample>>(spectrum.data(), std::ssize(spectrum))
      .cast<std::complex<double>>();
}

}  // namespace

ReciprocityEstimator::ReciprocityEstimator(const Numerology& numerology,
                                           const std::optional<Spectrum>& shape)
    : numerology_(numerology),
      max_order_(shape ? 1 : kMaxTerms),
      shape_(shape.value_or(make_unit_response(numerology))),
      cross_spectrum_(numerology) {}

void ReciprocityEstimator::add_measurement(const ChannelEstimate& uplink,
                                           const ChannelEstimate& downlink) {
  const Spectrum shaped = multiply_elementwise(downlink.response, shape_);
  for (std::size_t i = 0; i < shaped.size(); ++i) {
    cross_spectrum_[i] += uplink.response[i] * std::conj(shaped[i]);
    weights_[i] += std::norm(shaped[i]);
  }
  uplink_noise_sum_ += uplink.noise_variance;
  downlink_noise_sum_ += downlink.noise_variance * compute_mean_power(shape_);
  ++measurement_count_;
}

ReciprocityCoefficients ReciprocityEstimator::estimate_coefficients() const {
  const int count = numerology_.get_active_subcarrier_count();
  const int fft_size = numerology_.get_fft_size();
  const Eigen::Map<const RealArray> weights(weights_.data(), count);
  const RealArray frequency = RealArray::NullaryExpr(count, [&](Eigen::Index i) {
    return numerology_.get_subcarrier_offset(static_cast<int>(i));
  });
  const RealArray centred = frequency - (weights * frequency).sum() / weights.sum();

  // The correlation peak gives a coarse delay, and the residual phase slope refines it.
  ReciprocityCoefficients result{Spectrum(numerology_)};
  result.delay_ticks =
      estimate_channel(numerology_, cross_spectrum_, make_unit_response(numerology_))
          .fit.delay_ticks;
  Spectrum aligned = cross_spectrum_;
  apply_delay(numerology_, aligned, -result.delay_ticks);
  const std::complex<double> gain = to_double_precision(aligned).sum() / weights.sum();
  const double slope = ((to_double_precision(aligned) / gain).imag() * centred).sum() /
                       (weights * centred.square()).sum();
  result.delay_ticks -= slope * fft_size / kTwoPi;
  apply_delay(numerology_, aligned, slope * fft_size / kTwoPi);

  // The polynomials are orthonormal under `weights`, so all coefficients have equal noise variance.
  const double noise_variance =
      (uplink_noise_sum_ + std::norm(gain) * downlink_noise_sum_) / measurement_count_;
  BasisMatrix basis(count, kMaxTerms);
  ComplexArray sum = ComplexArray::Zero(count);
  ComplexArray best = ComplexArray::Zero(count);
  double score = 0;
  double best_score = 0;
  for (int n = 0; n < max_order_; ++n) {
    RealArray next = RealArray::Ones(count);
    if (n > 0) next = centred * basis.col(n - 1).array();
    for (int m = 0; m < n; ++m)
      next -= (weights * next * basis.col(m).array()).sum() * basis.col(m).array();
    basis.col(n) = next / std::sqrt((weights * next.square()).sum());
    const std::complex<double> coefficient =
        (basis.col(n).array() * to_double_precision(aligned)).sum();
    sum += coefficient * basis.col(n).array();
    score += std::norm(coefficient) - kTermPenalty * noise_variance;
    if (n > 0 && score <= best_score) continue;
    best = sum;
    best_score = score;
    result.relative_error =
        std::sqrt((n + 1.5) * noise_variance / (std::norm(gain) * weights.sum()));
  }
  for (int i = 0; i < count; ++i) result.values[i] = Sample(best[i]) * shape_[i];
  apply_delay(numerology_, result.values, result.delay_ticks);
  return result;
}

}  // namespace airsum::phy
