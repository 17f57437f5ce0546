#pragma once

#include "protocol/backhaul.hpp"
#include "protocol/csi/reciprocity.hpp"
#include "protocol/csi/synchronization.hpp"
#include "protocol/tx_stats.hpp"
#include "protocol/uplink/analog_uplink_device.hpp"
#include "protocol/uplink/digital_uplink.hpp"

namespace airsum::protocol {

/// A device's side of a round: a state machine that runs its components. Each step waits for one
/// command or one tick. In real time `run_step` is called in a loop, and in simulated time at
/// `get_next_event_tick`.
class Device {
 public:
  Device(const ProtocolSettings& settings, DeviceId device_id, hw::Radio& radio,
         DeviceBackhaul& backhaul);

  /// Takes the gradient of `round`, and swaps a spare buffer into `gradient`.
  void set_gradient(std::uint32_t round, Buffer<float>& gradient);
  /// For the digital uplink: no bytes at the start of a round, then the quantised gradient.
  void set_payload_bytes(std::uint32_t round, std::vector<std::uint8_t> bytes);

  /// Returns the local tick that the next step waits for, or nullopt if it waits for a command.
  [[nodiscard]] std::optional<Tick> get_next_event_tick() const;
  void run_step();

  [[nodiscard]] const DeviceTxStats& get_tx_stats() const { return context_.tx_stats; }

  // For an in-band backhaul, which shares the radio.
  phy::ClockCorrectedRadio& get_corrected_radio() { return context_.radio; }
  [[nodiscard]] const phy::ClockCorrectedRadio& get_corrected_radio() const {
    return context_.radio;
  }
  phy::SyncDetector& get_sync_detector() { return sync_.get_detector(); }
  [[nodiscard]] const phy::SyncDetector& get_sync_detector() const { return sync_.get_detector(); }
  void apply_sync_result(const phy::SyncResult& result);
  /// Whether the device is between the frames of attempt `id`.
  [[nodiscard]] bool is_sending_frames(AttemptId id) const {
    return stage_ == Stage::frames && id == context_.attempt.id;
  }
  /// Returns the end of the last frame that it has been commanded to send.
  [[nodiscard]] Tick get_frame_end() const { return analog_uplink_.get_frame_end(); }

  /// The state that persists between rounds.
  friend void serialize(Archive& archive, Device& device);

 private:
  /// What the device waits for.
  enum class Stage : std::uint8_t {
    idle,
    sync_burst,
    beacon,
    frame_setup,
    frames,
    digital_payload,
  };

  void handle_command(const StartAttemptCommand& command);
  void handle_command(const FrameSetup& setup);
  void handle_command(const FrameCommand& command);
  void handle_command(const EndAttemptCommand& command);
  void handle_command(const ReciprocityUpdate& update);
  void handle_command(const SyncRequest& request);
  void handle_command(const SoundingRequest& request);
  void handle_command(const UplinkGrant& grant);
  [[nodiscard]] bool is_waiting_for_setup(AttemptId id) const {
    return stage_ == Stage::frame_setup && id == context_.attempt.id;
  }

  void search_sync_burst();
  void receive_beacon();
  /// Ends the attempt early, so that the server can resume it with a longer lead or other gains.
  void stop_frames_on_fault();
  void end_frames(FailureCause cause);

  /// Ends the attempt. A fault of the radio replaces `cause` and `has_power_headroom`.
  void send_report(FailureCause cause, bool has_power_headroom = false);

  DeviceContext context_;
  DeviceBackhaul& backhaul_;
  SyncDevice sync_;
  SoundingDevice sounding_;
  ReciprocityDevice reciprocity_;
  AnalogUplinkDevice analog_uplink_;
  std::optional<DigitalUplinkDevice> digital_uplink_;

  Stage stage_ = Stage::idle;
  std::optional<std::uint32_t> loaded_round_;
};

}  // namespace airsum::protocol
