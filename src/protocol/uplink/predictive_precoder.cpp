#include "protocol/uplink/predictive_precoder.hpp"

#include <algorithm>
#include <numeric>

#include "core/vectors.hpp"

namespace airsum::protocol {

ResponseTrajectory::ResponseTrajectory(const phy::ChannelPredictor& predictor, Tick start, Tick end)
    : is_constant_(start == end || !predictor.is_time_varying()),
      rotation_cycles_(predictor.compute_rotation_cycles(end - start)) {
  knots_[1] = predictor.predict_coefficients(std::midpoint(start, end));
  knots_[0] = is_constant_ ? knots_[1] : predictor.predict_coefficients(start);
  knots_[2] = is_constant_ ? knots_[1] : predictor.predict_coefficients(end);
  const Sample half_rotation = make_phasor(rotation_cycles_ / 2);
  for (Sample& coefficient : knots_[0]) coefficient *= half_rotation;
  for (Sample& coefficient : knots_[2]) coefficient *= std::conj(half_rotation);
}

phy::ResponseCoefficients ResponseTrajectory::interpolate(double position) const {
  const auto x = static_cast<float>(2 * position - 1);
  phy::ResponseCoefficients result = knots_[1];
  for (std::size_t n = 0; n < result.size(); ++n)
    result[n] += x * (x - 1) / 2 * (knots_[0][n] - knots_[1][n]) +
                 x * (x + 1) / 2 * (knots_[2][n] - knots_[1][n]);
  const Sample rotation = make_phasor(rotation_cycles_ * (position - 0.5));
  for (Sample& coefficient : result) coefficient *= rotation;
  return result;
}

double ResponseTrajectory::compute_relative_change() const {
  return kTwoPi * std::abs(rotation_cycles_) +
         std::sqrt(compute_squared_distance(as_interleaved_floats(knots_[0]),
                                            as_interleaved_floats(knots_[2])) /
                   (compute_squared_norm(as_interleaved_floats(knots_[1])) + 1e-30));
}

void PredictivePrecoder::begin_attempt(const FrameFormat& format, Tick tx_offset_ticks,
                                       double residual_delay_ticks, double noise_power) {
  const phy::Numerology& numerology = modulator_.get_layout().get_numerology();
  factors_ = phy::get_zadoff_chu_sequence(numerology);
  phy::apply_delay(numerology, factors_, -residual_delay_ticks);
  noise_power_ = noise_power;
  reported_gain_.reset();

  const double delay_ticks = static_cast<double>(tx_offset_ticks) - residual_delay_ticks;
  const std::optional previous_delay_ticks =
      std::exchange(history_delay_ticks_,
                    format.delay_span_ticks == 0 ? std::optional(delay_ticks) : std::nullopt);
  if (!previous_delay_ticks || !history_delay_ticks_) return predictor_.clear_history();
  predictor_.resume_history([&](phy::ResponseMeasurement& measurement) {
    measurement.coefficients.resize(std::min<std::size_t>(
        measurement.coefficients.size(),
        phy::get_max_response_order(numerology.get_active_subcarrier_count())));
    phy::Spectrum response = phy::evaluate_polynomials(numerology, measurement.coefficients);
    phy::apply_delay(numerology, response, delay_ticks - *previous_delay_ticks);
    measurement.coefficients =
        phy::fit_comb_pilot(numerology, response, 1, 0, format.response_order).coefficients;
  });
}

void PredictivePrecoder::add_measurement(const UplinkCsi& csi) {
  const phy::ResponseCoefficients& coefficients = csi.response.coefficients;
  const double energy = csi.response.compute_energy() + 1e-30;
  rms_gain_ = std::sqrt(energy / static_cast<double>(factors_.size()));
  if (!predictor_.has_measurement()) {
    // Every coefficient contributes if the response has nulls.
    const double deviation = std::sqrt(csi.response.variance / energy);
    const double selectivity = 1 - std::norm(coefficients.front()) / energy;
    // The smallest of several noisy estimates is too low. Below this SNR, a device that falls short
    // of a corrected level adds a negligible error.
    constexpr double kMaxCorrectedSnr = 0.05;
    gain_correction_ = rms_gain_ * rms_gain_ < kMaxCorrectedSnr * noise_power_
                           ? 1 + 0.6 * std::min(deviation, 0.05)
                           : 1;
    gain_tolerance_ = std::clamp((4 + 12 * selectivity) * deviation, 0.02, 0.2);
  }
  last_tick_ = csi.tick;
  predictor_.add_measurement(csi.tick, csi.response);
}

Precoder PredictivePrecoder::make_precoder(const phy::ResponseCoefficients& coefficients) const {
  const phy::Spectrum response =
      phy::evaluate_polynomials(modulator_.get_layout().get_numerology(), coefficients);
  const phy::Spectrum inverse = phy::invert_channel(response, noise_power_);
  float product_sum = 0;
#pragma omp simd reduction(+ : product_sum)
  for (std::size_t i = 0; i < response.size(); ++i)
    product_sum += response[i].real() * inverse[i].real() - response[i].imag() * inverse[i].imag();
  if (product_sum == 0) return {inverse, 0, 1};
  return {phy::multiply_elementwise(inverse, factors_), phy::compute_effective_gain(inverse),
          product_sum / static_cast<double>(response.size())};
}

double PredictivePrecoder::compute_payload_gain(const ResponseTrajectory& trajectory) const {
  const double rms = modulator_.get_rms();
  const auto compute_load = [&](double position) {
    const Precoder precoder = make_precoder(trajectory.interpolate(position));
    return rms > 0 && precoder.gain > 0
               ? modulator_.compute_tx_power(precoder.weights) / (rms * rms)
               : 1 / (precoder.gain * precoder.gain);
  };
  // Two-point Gaussian quadrature.
  return control::compute_cap(
      trajectory.is_constant() ? compute_load(0.5) : (compute_load(0.21) + compute_load(0.79)) / 2);
}

control::Metric PredictivePrecoder::predict_metric(Tick start, Tick end) {
  // The back-off in standard deviations of the prediction, and its limit.
  constexpr double kBackoffDeviations = 1.1;
  constexpr double kMinGainFraction = 0.35;
  const ResponseTrajectory trajectory(predictor_, start, end);
  const double energy =
      compute_squared_norm(as_interleaved_floats(trajectory.interpolate(0.5))) + 1e-30;
  const double deviation =
      std::sqrt(predictor_.compute_aging_variance(std::midpoint(start, end)) / 2 / energy);
  double gain = compute_payload_gain(trajectory) *
                std::max(1 - kBackoffDeviations * deviation, kMinGainFraction);
  if (deviation > 0) {
    // A prediction tends to zero when it says nothing, which is no reason for a low level.
    constexpr double kMinPresentFraction = 0.25;
    gain = std::max(
        gain, kMinPresentFraction * compute_payload_gain({predictor_, last_tick_, last_tick_}));
  } else {
    gain *= gain_correction_;
  }
  // A channel that is known to fade needs no constant level.
  if (!reported_gain_ || deviation > 0 ||
      std::abs(gain - *reported_gain_) > gain_tolerance_ * *reported_gain_)
    reported_gain_ = gain;
  return {std::max(*reported_gain_, 1e-20), modulator_.get_rms()};
}

}  // namespace airsum::protocol
