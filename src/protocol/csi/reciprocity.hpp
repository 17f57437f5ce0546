#pragma once

// CSI acquisition by reciprocity: each device multiplies its downlink estimate by coefficients
// (uplink over downlink) that it has derived from an earlier sounding.

#include "protocol/csi/reciprocity_state.hpp"
#include "protocol/csi/sounding.hpp"

namespace airsum::protocol {

class ReciprocityServer {
 public:
  ReciprocityServer(ServerContext& context, SoundingServer& sounding)
      : context_(context), sounding_(sounding) {}

  /// Runs a sounding and sends each participant its estimate, unless all are still calibrated.
  AttemptFailure calibrate_if_stale(RoundState& round, ChannelState& channel);

  /// Sends the start command and a beacon without a sounding, so the air time is independent of the
  /// number of devices. The server has no CSI, so the weakest gain in `channel` is that of
  /// `min_snr_db` less the current margin.
  void start_attempt(RoundState& round, ChannelState& channel);

  /// `reference_errors` has each participant's relative error in an attempt that passed validation.
  void update_drift(const RoundState& round,
                    std::span<const std::complex<double>> reference_errors);

  /// Returns false if no retry can succeed.
  bool handle_failure(FailureCause cause) { return state_.handle_failure(cause); }
  void end_round() { state_.end_round(); }

  friend void serialize(Archive& archive, ReciprocityServer& server) { archive(server.state_); }

 private:
  [[nodiscard]] double compute_min_snr() const;

  ServerContext& context_;
  SoundingServer& sounding_;
  ReciprocityState state_;
};

class ReciprocityDevice {
 public:
  explicit ReciprocityDevice(DeviceContext& context)
      : context_(context), beacon_weights_(context.numerology) {}

  /// `first_downlink` is from the beacon before the sounding that `update` describes.
  void calibrate_coefficients(const ReciprocityUpdate& update,
                              const phy::ChannelEstimate& first_downlink);
  void reset_coefficients() { coefficients_.reset(); }

  /// Derives the uplink's timing, and its CSI if `format` can use it, from the attempt's beacon.
  /// Returns false if the device has no coefficients for its current receive gain.
  bool start_frames(const FrameFormat& format, const SoundingDevice& sounding, UplinkTiming& timing,
                    std::optional<UplinkCsi>& csi);
  /// Converts the spectrum of a frame's beacon to a measurement of the uplink.
  [[nodiscard]] phy::ResponseMeasurement measure_uplink(const phy::Spectrum& rx_beacon) const;

  friend void serialize(Archive& archive, ReciprocityDevice& device) {
    phy::serialize_optional_spectrum(archive, device.coefficients_, device.context_.numerology);
    archive(device.calibrated_rx_gain_db_);
  }

 private:
  /// Receives the second beacon, and returns the downlink at the time of the sounding.
  phy::ChannelEstimate interpolate_downlink(const phy::ChannelEstimate& first_downlink);

  DeviceContext& context_;
  std::optional<phy::Spectrum> coefficients_;
  double calibrated_rx_gain_db_ = 0;
  FrameFormat format_;
  phy::Spectrum beacon_weights_;  ///< From a frame's beacon to the uplink without its delay
};

}  // namespace airsum::protocol
