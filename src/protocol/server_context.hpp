#pragma once

#include <set>

#include "phy/digital/packet_codec.hpp"
#include "phy/transceiver.hpp"
#include "protocol/backhaul.hpp"
#include "protocol/lead_time.hpp"
#include "protocol/round_result.hpp"
#include "protocol/settings.hpp"

namespace airsum::protocol {

/// The server's state that all attempts of one round share.
struct RoundState {
  AttemptId id;                        ///< Of the last command that requires a report
  std::vector<DeviceId> participants;  ///< Of the current attempt, by participant index
  int failure_count = 0;
  Tick lead_ticks = 0;
  Tick required_lead_ticks = 0;  ///< The largest that a device has reported in this attempt
  std::set<DeviceId> unsynchronized_devices;
  std::vector<DeviceId> excluded_devices;
  /// Set by the reports of an attempt if its frames that end after this tick cannot be trusted.
  std::optional<Tick> fault_tick;

  /// The soundings so far, and those whose idle time was mostly interference.
  int sounding_count = 0;
  int occupied_sounding_count = 0;

  // Totals for the RoundResult.
  Tick reciprocity_calibration_ticks = 0;
  Tick ris_estimation_ticks = 0;
  int collision_count = 0;

  [[nodiscard]] int get_participant_count() const { return static_cast<int>(participants.size()); }
};

using CommandList = std::vector<AddressedCommand>;

/// The radio and the control channel, which all components of the server use.
class ServerContext {
 public:
  ServerContext(ProtocolSettings protocol_settings, hw::Radio& radio, ServerBackhaul& backhaul);
  ServerContext(const ServerContext&) = delete;
  ServerContext& operator=(const ServerContext&) = delete;

  Tick get_time_ticks() { return transceiver.get_radio().get_time_ticks(); }
  void wait_until(Tick tick) { transceiver.get_radio().wait_until(tick); }
  double get_rx_gain_db() { return transceiver.get_radio().get_rx_gain_db(); }

  std::vector<DeviceId> get_ready_devices() { return backhaul_.get_ready_devices(); }
  void prepare_backhaul_retry() { backhaul_.prepare_retry(); }

  /// Sends the commands that `add_commands(start, commands)` appends for a first burst at `start`.
  /// That is one turnaround from now or, on an in-band backhaul, `gap_ticks` after the commands
  /// have been received. In that case `add_commands` is called twice, first for the size only.
  /// Nothing is transmitted before `reserved_until`.
  void send_commands(const RoundState& round, Tick gap_ticks, const auto& add_commands) {
    const Tick earliest = get_earliest_start(round);
    commands_.clear();
    add_commands(earliest, commands_);
    if (const std::optional<Tick> received = backhaul_.schedule_commands(commands_, earliest)) {
      commands_.clear();
      add_commands(*received + gap_ticks, commands_);
    }
    backhaul_.send_commands(commands_);
  }
  Tick get_earliest_start(const RoundState& round) {
    return std::max(get_time_ticks() + get_turnaround_ticks(numerology, round.lead_ticks),
                    reserved_until);
  }

  /// Waits for the reports of `device_ids`. Returns the fault of the server's radio if there is
  /// one, and otherwise the first reported failure, in which a missed signal has lowest priority.
  AttemptFailure collect_reports(RoundState& round, std::span<const DeviceId> device_ids);

  /// Ends the attempt, and collects the reports.
  AttemptFailure end_attempt(RoundState& round);

  const ProtocolSettings settings;
  const phy::Numerology numerology;
  phy::Transceiver transceiver;
  phy::PacketCodec packet_codec;
  LeadTimeController lead_controller;
  ServerDiagnostics diagnostics;
  Tick reserved_until = std::numeric_limits<Tick>::min();  ///< The air is in use before this tick

 private:
  ServerBackhaul& backhaul_;
  CommandList commands_;
};

}  // namespace airsum::protocol
