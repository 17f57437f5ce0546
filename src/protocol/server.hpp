#pragma once

#include "protocol/csi/reciprocity.hpp"
#include "protocol/feedback/power_control.hpp"
#include "protocol/ris/ris_control.hpp"
#include "protocol/round_result.hpp"
#include "protocol/uplink/analog_uplink_server.hpp"
#include "protocol/uplink/digital_uplink.hpp"

namespace airsum::protocol {

/// The server's side of a round: it runs its components in order, and retries failed attempts.
class Server {
 public:
  Server(const ProtocolSettings& settings, hw::Radio& radio, ServerBackhaul& backhaul);

  /// Averages the gradients of the ready devices on the analog uplink. Writes `mean` only if the
  /// result is usable.
  RoundResult aggregate_gradients(std::uint32_t round_number, Buffer<float>& mean);

  // A round of the digital uplink is one call of each of these. They require
  // `settings.uses_digital_uplink`.

  /// Writes, for each ready device, the SNR at which Shannon's formula gives the modem's rate.
  RoundResult sound_uplinks(std::uint32_t round_number, std::vector<double>& snrs);
  /// Receives `transfers` in order, and adds their failures and air time to `result`.
  void receive_transfers(std::span<UplinkTransfer> transfers, RoundResult& result);

  [[nodiscard]] const ServerDiagnostics& get_diagnostics() const { return context_.diagnostics; }
  void set_capture_callback(phy::CaptureCallback callback) {
    context_.transceiver.capture_callback = std::move(callback);
  }

  /// The state that persists between rounds, except for an adaptive lead time.
  friend void serialize(Archive& archive, Server& server) {
    archive(server.sounding_);
    server.power_control_.serialize_level_history(archive);
    archive(server.analog_uplink_, server.reciprocity_);
    server.power_control_.serialize_power_rule(archive);
    archive(server.ris_);
  }

 private:
  /// What the components have produced in the attempts of one round.
  struct Round {
    RoundState state;
    ChannelState channel;
    /// The last attempt failed, but advanced the round so much that it does not count as a retry.
    bool has_made_progress = false;
  };

  /// Calls `run_attempt` until it succeeds, the retries are exhausted, or no retry can succeed.
  RoundResult run_with_retries(Round& round, const std::function<AttemptFailure()>& run_attempt);
  /// Returns false if no retry can succeed.
  bool prepare_retry(Round& round, AttemptFailure failure, int late_count);

  AttemptFailure run_analog_attempt(Round& round);
  /// Returns false unless the round can continue without the device of `failure`.
  bool exclude_device(Round& round, AttemptFailure failure) const;
  /// Each of these leaves the participants waiting for the frames of `round.channel`.
  AttemptFailure start_with_sounding(Round& round);
  AttemptFailure start_with_reciprocity(Round& round);

  ServerContext context_;
  SoundingServer sounding_;
  ReciprocityServer reciprocity_;
  RisServer ris_;
  PowerControlServer power_control_;
  AnalogUplinkServer analog_uplink_;
  std::optional<DigitalUplinkServer> digital_uplink_;
  Round digital_round_;  ///< Kept from sound_uplinks for receive_transfers
};

}  // namespace airsum::protocol
