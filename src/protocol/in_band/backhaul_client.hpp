#pragma once

#include <deque>

#include "protocol/device.hpp"
#include "protocol/device_endpoint.hpp"
#include "protocol/in_band/frames.hpp"

namespace airsum::protocol {

/// Device MAC of the in-band backhaul. Between attempts it searches both for frames, on the
/// server's clock, and for sync bursts that would change its estimate of that clock.
class InBandBackhaulClient final : public DeviceEndpoint, private DeviceBackhaul {
 public:
  /// `callbacks.report_stats` is called with each poll response.
  InBandBackhaulClient(const ProtocolSettings& settings, const CellConfig& cell, DeviceId device_id,
                       hw::Radio& radio, DeviceCallbacks callbacks);

  /// Returns the local tick at which the next step can run.
  [[nodiscard]] Tick get_next_event_tick() const;
  /// Throws InputError if the server has another fingerprint.
  void run_step() override;

  Device& get_device() { return device_; }
  [[nodiscard]] std::uint64_t get_frame_count() const { return frame_count_; }
  [[nodiscard]] bool is_shut_down() const override { return is_shut_down_; }

  friend void serialize(Archive& archive, InBandBackhaulClient& client) {
    archive(client.device_, client.cursor_, client.has_preamble_);
  }

 private:
  /// A frame with blocks still to be received.
  struct ReassemblyState {
    phy::McsIndex mcs;
    std::uint64_t frame_id;
    std::string* buffer;
    std::deque<std::size_t> block_indices;
    Tick delay_ticks;
  };

  std::optional<Command> receive_command() override;
  void send_report(const AttemptReport& report) override;

  [[nodiscard]] std::optional<Tick> get_frame_event_tick() const;
  void run_device_step(Tick event_tick);
  void search_sync();
  void search_frame();
  void handle_frame(const FrameHeader& header, Tick start, const phy::Modem::ControlPacket& packet);
  void begin_model(std::uint32_t model_crc);
  void send_response(PollResponse response, Tick poll_start, LeadCode lead);
  [[nodiscard]] BlockStatus build_block_status(phy::McsIndex mcs) const;
  void receive_block();
  void handle_model();
  void handle_commands();
  void pause_sync_search(Tick from, Tick turnaround_ticks);
  /// Skips an interval in which only other devices transmit.
  void skip_to(Tick tick);

  CellConfig cell_;
  phy::Numerology numerology_;
  DeviceId device_id_;
  bool is_realtime_;
  DeviceCallbacks callbacks_;
  Device device_;
  phy::Modem modem_;

  /// Earliest start of the next frame or block; unset before the first sync.
  std::optional<Tick> cursor_;
  bool has_preamble_ = false;  ///< Whether a preamble was detected at `cursor_`
  std::optional<ReassemblyState> reassembly_;
  std::uint64_t frame_count_ = 0;
  bool is_shut_down_ = false;

  std::optional<std::uint32_t> model_crc_;
  std::string model_bytes_;
  std::vector<bool> is_block_missing_;
  GradientState state_ = GradientState::needs_blocks;
  Buffer<float> gradient_;

  std::string command_bytes_;
  std::deque<Command> commands_;
  std::optional<AttemptReport> report_;
  bool was_late_ = false;
  double response_energy_ = 0;
};

}  // namespace airsum::protocol
