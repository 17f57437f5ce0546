#pragma once

#include "control/rule.hpp"
#include "phy/analog/channel_predictor.hpp"
#include "phy/analog/payload_modem.hpp"
#include "protocol/messages.hpp"

namespace airsum::protocol {

/// The inversion of a device's uplink at one time.
struct Precoder {
  phy::Spectrum weights;  ///< Times the Zadoff-Chu sequence
  double gain;            ///< Receive amplitude at peak power
  /// The mean of the response times its inverse, which is below 1 if the inversion is limited.
  double inverted_fraction;
};

/// The predicted response over an interval, as a parabola through its start, centre and end.
class ResponseTrajectory {
 public:
  ResponseTrajectory(const phy::ChannelPredictor& predictor, Tick start, Tick end);

  [[nodiscard]] bool is_constant() const { return is_constant_; }
  /// `position` is 0 at the start and 1 at the end.
  [[nodiscard]] phy::ResponseCoefficients interpolate(double position) const;
  /// The change from the start to the end, relative to the magnitude at the centre.
  [[nodiscard]] double compute_relative_change() const;

 private:
  bool is_constant_;
  double rotation_cycles_;  ///< Of a frequency offset over the interval, which the knots exclude
  std::array<phy::ResponseCoefficients, 3> knots_;
};

/// Predicts a device's uplink, and derives its precoders and its metric.
class PredictivePrecoder {
 public:
  PredictivePrecoder(const phy::PayloadModulator& modulator, double sample_rate,
                     bool has_free_clock)
      : modulator_(modulator),
        predictor_(sample_rate, has_free_clock),
        factors_(modulator.get_layout().get_numerology()) {}

  /// The modulator must have the numerology of `format`. `tx_offset_ticks` is how much later than
  /// scheduled the device sends.
  void begin_attempt(const FrameFormat& format, Tick tx_offset_ticks, double residual_delay_ticks,
                     double noise_power);
  void set_doppler_prior(double doppler_hz) { predictor_.set_doppler_prior(doppler_hz); }
  void add_measurement(const UplinkCsi& csi);
  [[nodiscard]] const phy::ChannelPredictor& get_predictor() const { return predictor_; }

  [[nodiscard]] Precoder make_precoder(const phy::ResponseCoefficients& coefficients) const;
  /// Returns the receive amplitude that the gradient has at peak power, as a mean over
  /// `trajectory`. That of a zero gradient is the channel's.
  [[nodiscard]] double compute_payload_gain(const ResponseTrajectory& trajectory) const;
  /// Returns a metric that the device will probably exceed from `start` to `end`. It changes only
  /// by more than the error of an estimate, so one level serves a static channel.
  control::Metric predict_metric(Tick start, Tick end);
  /// The RMS of the last measured response.
  [[nodiscard]] double get_rms_gain() const { return rms_gain_; }
  /// The relative difference of two gains that estimation errors explain.
  [[nodiscard]] double get_gain_tolerance() const { return gain_tolerance_; }

  friend void serialize(Archive& archive, PredictivePrecoder& precoder) {
    archive(precoder.predictor_, precoder.history_delay_ticks_);
    archive.require_range("PredictivePrecoder.history_delay_ticks",
                          precoder.history_delay_ticks_.value_or(0), -1e6, 1e6);
  }

 private:
  const phy::PayloadModulator& modulator_;
  phy::ChannelPredictor predictor_;
  phy::Spectrum factors_;  ///< The Zadoff-Chu sequence, with the residual delay removed
  /// The delay that the measured responses have over the channel itself. Unset for a long channel,
  /// whose history is not resumed.
  std::optional<double> history_delay_ticks_;
  double noise_power_ = 0;
  Tick last_tick_ = 0;  ///< Of the last measurement
  double rms_gain_ = 0;
  double gain_tolerance_ = 0;
  double gain_correction_ = 1;  ///< For the metric on a static channel
  std::optional<double> reported_gain_;
};

}  // namespace airsum::protocol
