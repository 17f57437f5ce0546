#pragma once

#include <vector>

#include "protocol/csi/channel_state.hpp"
#include "protocol/failure.hpp"
#include "protocol/settings.hpp"

namespace airsum::protocol {

/// Estimates the Doppler spread from the time that the channels take to change by a fixed amount.
class DopplerEstimator {
 public:
  explicit DopplerEstimator(double sample_rate) : sample_rate_(sample_rate) {}

  void begin_attempt(Tick tick);
  /// `change` is the squared change of a typical response since the reference, relative to its
  /// power. Returns true if the current responses become the reference.
  bool add_change(Tick tick, double change);
  /// 0 if no change has been seen lately.
  [[nodiscard]] double get_doppler_hz() const { return doppler_hz_; }

  friend void serialize(Archive& archive, DopplerEstimator& estimator) {
    archive(estimator.doppler_hz_, estimator.has_detected_);
    archive.require_range("DopplerEstimator.doppler_hz", estimator.doppler_hz_, 0.0, 1e9);
  }

 private:
  double sample_rate_;
  double doppler_hz_ = 0;
  bool has_detected_ = false;  ///< In the current attempt
  Tick reference_tick_ = 0;
};

/// Detects a response whose phase keeps changing while its shape and magnitude do not.
class RotationDetector {
 public:
  void add_step(const phy::ResponseMeasurement& previous, const phy::ResponseMeasurement& current);
  [[nodiscard]] bool is_rotating() const;

 private:
  // The two parts of the squared distance of consecutive responses, relative to their energy.
  double phase_change_ = 0;
  double other_change_ = 0;
  int large_step_count_ = 0;
};

/// The server's view of the uplinks during the frames: the CSI to feed back, the amplitudes of the
/// pilots, and the weakest gain that the signalling must serve.
class ChannelMonitor {
 public:
  explicit ChannelMonitor(const ProtocolSettings& settings)
      : settings_(settings), doppler_(settings.sample_rate) {}

  void begin_attempt(const ChannelState& channel, Tick now);

  /// Fits one participant's pilot in the equalised `values`, which were sent with `amplitude`.
  void measure_pilot(std::size_t index, Tick tick, const phy::Spectrum& values, double amplitude);
  /// Call it after the pilots of a frame.
  void finish_pilots(Tick tick);
  /// With reciprocity there are no pilots, so the level shows how the channels change, and the
  /// boosts of the reference symbols how strong they are.
  void add_level(Tick tick, double divisor);
  void scale_gain_bound(double factor);

  /// Whether each participant has been measured in the numerology of the frames.
  [[nodiscard]] bool has_csi() const { return std::ranges::all_of(uplinks_, &Uplink::is_measured); }
  /// Whether every participant was present in the last pilots.
  [[nodiscard]] bool has_all_pilots() const {
    return std::ranges::all_of(uplinks_,
                               [](const Uplink& uplink) { return uplink.missed_pilot_count == 0; });
  }
  /// Returns the index of a participant that has sent no pilot for several frames.
  [[nodiscard]] std::optional<std::size_t> find_absent_participant() const;
  /// Returns a phase error of the node, if any, whose carrier does not follow the shared reference.
  [[nodiscard]] AttemptFailure find_carrier_offset(std::span<const DeviceId> participants) const;
  /// The measurement since the last call of `clear_feedback`, if there is one.
  [[nodiscard]] std::optional<UplinkCsi> get_feedback(std::size_t index) const {
    return uplinks_[index].is_new ? std::optional(uplinks_[index].csi) : std::nullopt;
  }
  void clear_feedback();

  /// The amplitude at which the pilot arrives about as strong as the weakest device's.
  [[nodiscard]] double get_pilot_amplitude(std::size_t index) const;
  /// The weakest receive amplitude at peak power, except that a deep fade is not followed.
  [[nodiscard]] double get_weakest_gain() const;
  [[nodiscard]] double get_doppler_hz() const { return doppler_.get_doppler_hz(); }

  friend void serialize(Archive& archive, ChannelMonitor& monitor) { archive(monitor.doppler_); }

 private:
  struct Uplink {
    double delay_ticks = 0;
    double rms_gain = 0;
    double effective_gain = 0;  ///< That of the flat channel whose inversion costs the same power
    UplinkCsi csi{};
    phy::ResponseMeasurement reference{};  ///< For the Doppler estimate
    RotationDetector rotation{};
    int missed_pilot_count = 0;  ///< Consecutive
    bool is_measured = false;
    bool is_new = false;
  };

  const ProtocolSettings& settings_;
  DopplerEstimator doppler_;
  FrameFormat format_;
  double noise_power_ = 0;
  std::vector<Uplink> uplinks_;  ///< Empty with reciprocity
  double initial_gain_ = 0;
  double weakest_gain_ = 0;
  double mean_weakest_power_ = 0;
  int frame_count_ = 0;
  std::optional<double> reference_divisor_;
};

}  // namespace airsum::protocol
