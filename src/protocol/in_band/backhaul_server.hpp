#pragma once

#include "protocol/in_band/frames.hpp"
#include "protocol/lead_time.hpp"

namespace airsum::protocol {

/// Server MAC of the in-band backhaul: polling, model broadcast and selective-repeat ARQ. Devices
/// transmit only when polled.
class InBandBackhaulServer final : public ModelBackhaul {
 public:
  InBandBackhaulServer(const ProtocolSettings& settings, const InBandConfig& config,
                       hw::Radio& radio);

  bool broadcast_model(int trial, int round, std::span<const float> model) override;
  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override;
  /// Returns the air time of the last model broadcast.
  [[nodiscard]] Tick get_broadcast_ticks() const { return broadcast_ticks_; }
  void broadcast_shutdown();

  std::vector<DeviceId> get_ready_devices() override;
  /// Polls for each device's MCS again, and briefly waits for the end of a deep fade.
  void prepare_retry() override;
  /// Returns the first device with no gradient of the current model.
  [[nodiscard]] std::optional<DeviceId> find_unready_device() const;
  std::optional<Tick> schedule_commands(std::span<const AddressedCommand> commands,
                                        Tick earliest_tick) override;
  void send_commands(std::span<const AddressedCommand> commands) override;
  std::optional<AttemptReport> receive_report(DeviceId device_id, AttemptId id) override;

  friend void serialize(Archive& archive, InBandBackhaulServer& backhaul) {
    archive(backhaul.has_broadcast_, backhaul.last_sync_tick_, backhaul.max_compute_ticks_);
    for (DeviceContext& context : backhaul.contexts_) archive(context.is_ready);
  }

 private:
  struct DeviceContext {
    bool is_ready = false;
    bool was_ready = false;  ///< For the previous model
    std::optional<Tick> last_response_tick;
    std::optional<PollResponse> response;               ///< To the latest poll of either type
    BlockStatus last_status;                            ///< Latest response to a status poll
    int mcs_backoff = 0;                                ///< MCS steps added for lost blocks
    int fastest_mcs = std::numeric_limits<int>::max();  ///< Reported in this round
    std::optional<AttemptReport> report;

    [[nodiscard]] int get_mcs() const { return last_status.mcs + mcs_backoff; }
  };

  /// Sends a poll, and stores each device's response in its context.
  void send_poll(const FrameHeader& header, LeadCode lead);
  void send_status_poll(std::uint32_t model_crc, int retry_count);
  void poll_status(std::uint32_t model_crc, int retry_count);
  /// Sends the first window of NACKed blocks. Returns false if there are none, or if no MCS reaches
  /// the devices that need them.
  bool send_missing_blocks(std::string& model_bytes, std::uint32_t model_crc);
  /// Sends a sync burst if `is_awaiting_quorum`, or if a device has not responded and either
  /// `sync_count < 2` (device previously ready) or 0.5 s has elapsed. Returns true if sent.
  bool send_sync_if_due(int sync_count, bool is_awaiting_quorum);
  void send_sync_burst();
  [[nodiscard]] bool is_gradient_pending(const DeviceContext& context);
  [[nodiscard]] phy::McsIndex select_command_mcs(std::span<const AddressedCommand> commands) const;
  Tick find_next_frame_start(Tick lead_ticks);
  [[nodiscard]] Tick to_ticks(double seconds) const { return std::llround(seconds * sample_rate_); }
  hw::Radio& get_radio() { return modem_.get_transceiver().get_radio(); }

  InBandConfig config_;
  phy::Numerology numerology_;
  double sample_rate_;
  bool is_realtime_;
  LeadTimeController lead_controller_;
  phy::Modem modem_;
  std::vector<DeviceContext> contexts_;

  bool has_broadcast_ = false;
  std::optional<std::uint32_t> model_crc_;
  Tick broadcast_ticks_ = 0;
  std::optional<Tick> last_sync_tick_;
  std::optional<AttemptId> last_resync_attempt_;  ///< The last attempt followed by a sync burst
  Tick max_compute_ticks_ = 0;
  Tick tx_end_tick_ = std::numeric_limits<Tick>::min();  ///< End of the queued bursts
  Tick command_frame_start_ = 0;
  ModelFrameHeader last_model_frame_;  ///< Sent since the last status poll
};

}  // namespace airsum::protocol
