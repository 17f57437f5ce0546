#pragma once

// RIS control from received signals only. The server estimates the cascaded channels from soundings
// under a sequence of patterns, and keeps the optimised pattern until the channels change.

#include "protocol/csi/sounding.hpp"
#include "protocol/ris/channel_estimator.hpp"

namespace airsum::protocol {

class RisServer {
 public:
  RisServer(ServerContext& context, SoundingServer& sounding);

  [[nodiscard]] bool has_ris() const { return estimator_.has_value(); }

  /// As SoundingServer::acquire_csi. If there is a RIS and the sounding shows that its pattern is
  /// stale, selects a new pattern and repeats the acquisition.
  AttemptFailure acquire_csi(RoundState& round, ChannelState& channel);

  friend void serialize(Archive& archive, RisServer& server) {
    archive(server.pattern_devices_, server.pattern_gains_db_);
  }

 private:
  /// Returns each participant's channel gain, without the receive gain.
  std::vector<double> compute_gains_db(const ChannelState& channel);
  bool is_pattern_current(const RoundState& round, const ChannelState& channel);
  AttemptFailure optimize_pattern(RoundState& round, const ChannelState& channel,
                                  RisChannelEstimator& estimator);
  void apply_pattern(RisPattern pattern);
  /// Sends a SoundingRequest, with retries. Writes each participant's symbol to `rx_symbols`.
  AttemptFailure request_sounding(RoundState& round, const phy::SoundingFormat& format,
                                  bool is_norm_requested, std::vector<phy::Spectrum>& rx_symbols);
  /// Appends the gradient norm of each participant whose packet is decoded.
  AttemptFailure receive_norms(RoundState& round, const phy::SoundingFormat& format,
                               std::vector<double>& norms);

  ServerContext& context_;
  SoundingServer& sounding_;
  std::optional<RisChannelEstimator> estimator_;
  std::vector<DeviceId> pattern_devices_;  ///< The devices that the pattern was selected for
  std::vector<double> pattern_gains_db_;   ///< Their gains in the first sounding under it
};

/// The device's half: sends the pilot or the norm packet that `request` specifies.
void send_requested_sounding(DeviceContext& context, const SoundingRequest& request,
                             double gradient_rms);

}  // namespace airsum::protocol
