#pragma once

// A device's side of the analog uplink. It sends each frame as the server commands it.

#include <boost/circular_buffer.hpp>

#include "control/gradient_residual.hpp"
#include "protocol/csi/reciprocity.hpp"
#include "protocol/feedback/power_control.hpp"
#include "protocol/uplink/predictive_precoder.hpp"

namespace airsum::protocol {

class AnalogUplinkDevice {
 public:
  AnalogUplinkDevice(DeviceContext& context, const ReciprocityDevice& reciprocity);

  /// Swaps a spare buffer into `gradient`.
  void set_gradient(std::uint32_t round, Buffer<float>& gradient);
  [[nodiscard]] double get_gradient_rms() const { return modulator_.get_rms(); }

  void begin_attempt(const FrameSetup& setup, const UplinkTiming& timing,
                     const std::optional<UplinkCsi>& csi);
  /// Returns false if `command` does not fit the format or the payload. Requires that no event is
  /// pending.
  bool accept_frame(const FrameCommand& command);
  /// Returns the end of a downlink part that must be received next, or nullopt if the device waits
  /// for a command.
  [[nodiscard]] std::optional<Tick> get_next_event_tick() const;
  /// Receives that downlink part, and sends the accepted frame once it needs no other.
  void run_step();

  [[nodiscard]] Tick get_frame_end() const { return frame_end_; }
  /// Whether the device can never reach the amplitude that the server requires of it.
  [[nodiscard]] bool is_too_weak() const { return is_too_weak_; }
  /// Why the last frame without its data had none.
  [[nodiscard]] FailureCause get_frame_failure() const { return frame_failure_; }
  /// Whether data was sent, and all of it more than 3 dB below the cap.
  [[nodiscard]] bool has_power_headroom() const { return data_symbol_count_ > 0 && has_headroom_; }
  [[nodiscard]] const phy::ChannelPredictor& get_predictor() const {
    return precoder_.get_predictor();
  }

  friend void serialize(Archive& archive, AnalogUplinkDevice& device) {
    archive(device.residual_);
    if (archive.has_format(4)) archive(device.precoder_);
  }

 private:
  struct PendingDownlink {
    FrameSchedule schedule;
    DownlinkLayout layout;
  };

  [[nodiscard]] FrameSchedule make_schedule(const FrameCommand& command) const {
    return {context_.numerology, format_, command.start, command.downlink, command.uplink};
  }
  void receive_downlink(const PendingDownlink& downlink);
  void send_frame_if_ready();
  void send_frame(const FrameCommand& command);

  // Each of these appends one part of the uplink burst.
  void append_silence(int symbol_count);
  void append_symbol(const phy::Spectrum& spectrum, int repetition_count);
  void append_pilot(const FrameCommand& command);
  void append_timer(const FrameCommand& command, const TimerRequest& request);
  /// Appends nothing and returns false if the device has no grant, or would clip.
  bool append_data(const FrameCommand& command);
  void append_references(const FrameCommand& command, const Precoder& precoder, Sample factor);
  [[nodiscard]] Precoder make_data_precoder(const ResponseTrajectory& trajectory,
                                            double position) const;

  DeviceContext& context_;
  const ReciprocityDevice& reciprocity_;
  bool uses_reference_boost_;
  phy::PayloadModulator modulator_;
  control::GradientResidual residual_;
  PredictivePrecoder precoder_;
  PowerControlDevice power_control_;

  FrameFormat format_;
  boost::circular_buffer<PendingDownlink> downlinks_{4UZ * kMaxFramesPerTurnaround};
  std::optional<FrameCommand> accepted_frame_;
  /// The start of the next uplink part, or a bound on it. Downlink parts that end a turnaround
  /// before it are received first.
  Tick horizon_ = 0;
  Tick frame_end_ = 0;
  Tick last_csi_tick_ = 0;
  double signalling_energy_ = 0;  ///< Of the burst being built
  bool is_dithered_ = false;
  bool is_first_timer_ = true;
  bool is_too_weak_ = false;
  FailureCause frame_failure_ = FailureCause::none;
  bool has_headroom_ = true;
  double data_symbol_count_ = 0;
};

}  // namespace airsum::protocol
