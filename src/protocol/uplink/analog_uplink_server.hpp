#pragma once

// The server's side of the analog uplink: a train of frames, several of which are in flight.

#include <boost/circular_buffer.hpp>

#include "protocol/uplink/channel_monitor.hpp"
#include "protocol/uplink/data_receiver.hpp"
#include "protocol/uplink/frame_planner.hpp"
#include "protocol/uplink/loss_log.hpp"

namespace airsum::protocol {

class AnalogUplinkServer {
 public:
  AnalogUplinkServer(ServerContext& context, PowerControlServer& power_control);

  void begin_round();
  /// Runs frames until the sum is complete or they stop making progress, and ends the attempt.
  /// Returns a failure if symbols are still missing.
  AttemptFailure receive_sum(RoundState& round, const ChannelState& channel);
  /// Whether the last attempt added enough symbols that it need not count as a retry.
  [[nodiscard]] bool has_made_progress() const { return has_made_progress_; }
  /// Each participant's mean relative error over the usable frames of the last attempt, if any.
  [[nodiscard]] std::span<const std::complex<double>> get_reference_errors() const {
    return data_receiver_.get_reference_errors();
  }

  /// Call it after an attempt without a failure.
  void finish_round(RoundResult& result, Buffer<float>& mean);

  friend void serialize(Archive& archive, AnalogUplinkServer& server) {
    archive(server.data_receiver_);
    if (archive.has_format(4)) archive(server.monitor_);
  }

 private:
  /// A frame that has been scheduled but not completely received.
  struct Frame {
    FrameCommand command;
    FrameSchedule schedule;
    PowerAllocation allocation;
    std::array<float, phy::kMaxDevices> pilot_amplitudes;
    double weakest_gain = 0;  ///< As estimated before the frame
    bool has_all_pilots = false;
    int next_symbol_index = 0;  ///< In the uplink part
  };

  struct SentGrant {
    PowerAllocation allocation;
    Tick usable_from;  ///< The earliest uplink part that the devices can send at this level
  };

  struct AttemptState {
    Tick next_start = std::numeric_limits<Tick>::min();
    Tick gap_ticks = 0;
    int frame_count = 0;
    int data_frames_in_flight = 0;
    int level_change_count = 0;
    Tick last_level_tick = 0;
    Tick level_interval_ticks = 0;  ///< Between the last two complete timers
    Tick last_grant_start = std::numeric_limits<Tick>::min();
    /// A frame was lost that a new timer or another copy of the grant could have saved.
    bool needs_timer = false;
    bool needs_grant = false;
    bool has_rejected_frame = false;
    /// No data is sent until the next complete timer: the smallest cap has left the slot window,
    /// or the level came from a corrupted channel estimate.
    bool is_level_obsolete = false;
    int payload_repetition_count = 0;
    /// The sum over the usable frames of their noise, over their noise plus their flat error.
    double error_precision = 0;
  };

  void run_frames(RoundState& round, const ChannelState& channel);
  AttemptFailure end_attempt(RoundState& round);
  [[nodiscard]] bool is_fading() const {
    // A fault changes the level a few times too.
    constexpr int kMaxStaticChangeCount = 4;
    return monitor_.get_doppler_hz() > 0 || state_.level_change_count > kMaxStaticChangeCount;
  }
  [[nodiscard]] Tick get_turnaround(const RoundState& round) const {
    return get_turnaround_ticks(context_.numerology, round.lead_ticks);
  }

  void send_frame(const RoundState& round, const ChannelState& channel);
  /// Selects the parts of a frame that starts no earlier than `command.start`.
  std::optional<PowerAllocation> compose_frame(const RoundState& round, const FramePlan& plan,
                                               FrameCommand& command);
  /// Selects the pilots and the timer of a frame that has room for `capacity` data symbols.
  void compose_measurements(const RoundState& round, const FramePlan& plan, std::size_t capacity,
                            FrameCommand& command);
  [[nodiscard]] std::optional<PowerAllocation> find_usable_allocation(Tick uplink_start) const;
  [[nodiscard]] Tick compute_next_start(const RoundState& round, const FramePlan& plan,
                                        const FrameCommand& command) const;
  [[nodiscard]] FrameSchedule make_schedule(const FrameCommand& command) const {
    return {context_.numerology, format_, command.start, command.downlink, command.uplink};
  }
  void send_downlink(const FrameCommand& command);

  /// Returns the symbol index at which the next capture of `frame` ends.
  [[nodiscard]] int get_capture_end(const Frame& frame) const;
  void receive_next_part(RoundState& round, Frame& frame);
  void receive_pilots(const RoundState& round, Frame& frame);
  void receive_timer(RoundState& round, const Frame& frame);
  [[nodiscard]] bool needs_repetition(const Frame& frame) const;
  void finish_data(const RoundState& round, const Frame& frame);

  ServerContext& context_;
  PowerControlServer& power_control_;
  SymbolReceiver receiver_;
  ChannelMonitor monitor_;
  PayloadAssembler assembler_;
  DataReceiver data_receiver_;
  LossLog losses_;
  DeferralGate deferral_;
  phy::Ofdm beacon_ofdm_;

  FrameFormat format_;

  AttemptState state_;
  boost::circular_buffer<Frame> frames_{2UZ * kMaxFramesPerTurnaround};
  boost::circular_buffer<SentGrant> grants_{2UZ * kMaxFramesPerTurnaround};

  std::vector<phy::Spectrum> timer_symbols_;
  bool has_made_progress_ = false;
};

}  // namespace airsum::protocol
