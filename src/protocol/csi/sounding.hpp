#pragma once

// CSI acquisition by sounding: the server sends a beacon, and the devices respond with orthogonal
// pilots.

#include "phy/delay_profile.hpp"
#include "protocol/csi/channel_state.hpp"
#include "protocol/csi/pilot_power.hpp"
#include "protocol/device_context.hpp"
#include "protocol/server_context.hpp"

namespace airsum::protocol {

/// Sends the beacon of `schedule`, and clears the saturation flag for the captures that follow.
void send_beacon(ServerContext& context, const SoundingSchedule& schedule);

/// Returns one despread spectrum per participant index.
std::vector<phy::Spectrum> receive_despread_pilots(phy::Transceiver& transceiver,
                                                   const phy::SoundingFormat& sounding, Tick start);

class SoundingServer {
 public:
  explicit SoundingServer(ServerContext& context);

  /// Repeats the sounding until the receive gain and the pilot energy suit the channels. After a
  /// success the devices wait for the command that continues or ends the attempt.
  AttemptFailure acquire_csi(RoundState& round, ChannelState& channel);

  /// Sets the frame format, the timings and the weakest gain of `channel` from the last sounding.
  AttemptFailure plan_frames(const RoundState& round, ChannelState& channel);

  friend void serialize(Archive& archive, SoundingServer& server) {
    archive(server.average_min_snr_db_);
    if (!archive.has_format(4)) return;
    archive(server.pilot_power_, server.span_ticks_);
    archive.require_range("SoundingServer.span_ticks", server.span_ticks_, 0, phy::kMaxFftSize);
  }

 private:
  /// What the last sounding shows about its own validity.
  struct SoundingQuality {
    bool has_level_changed = false;  ///< The receive gain, or a device's attenuation
    bool is_jammed = false;
    bool is_silent = false;  ///< No device was detected
    std::size_t weakest_index = 0;
  };

  /// Whether the frames' pilots refine the estimates, which may then be coarse.
  [[nodiscard]] bool is_refined_by_frames() const;
  [[nodiscard]] double get_required_snr_fraction() const {
    return is_refined_by_frames() ? 1.0 / 3 : 1;
  }
  [[nodiscard]] double compute_min_pilot_periods() const;
  void run_sounding(RoundState& round, ChannelState& channel);
  /// Also converts the estimates to peak power, and adapts the receive gain.
  SoundingQuality evaluate_sounding(const RoundState& round, ChannelState& channel);
  /// Returns the energy of a participant's last pilot, in periods at peak power.
  [[nodiscard]] double count_energy_periods(const ChannelState& channel, std::size_t index) const;
  /// Also sets the fade depth of `channel`.
  void update_average_snr(ChannelState& channel, const SoundingQuality& quality);
  void extend_pilots(ChannelState& channel, std::size_t weakest_index);
  AttemptFailure end_failed_sounding(RoundState& round, const SoundingQuality& quality,
                                     bool is_repeated);

  ServerContext& context_;
  /// Moving average of the weakest device's SNR, which sets the initial pilot energy.
  std::optional<double> average_min_snr_db_;
  PilotPowerControl pilot_power_;
  int span_ticks_ = 0;  ///< The longest recent channel

  // Of the last sounding.
  bool is_jammed_ = false;
  std::vector<double> attenuations_;
  std::vector<double> amplitudes_;  ///< Before the attenuation
  /// The pilot energy that suffices for each device, as far as this attempt has shown.
  std::vector<double> required_periods_;
  /// Unset for a response that a few polynomials describe.
  std::vector<std::optional<phy::DelayProfile>> profiles_;
};

class SoundingDevice {
 public:
  explicit SoundingDevice(DeviceContext& context)
      : context_(context),
        downlink_{phy::Spectrum(context.numerology)},
        raw_downlink_(context.numerology) {}

  /// Estimates the downlink from the beacon of the current attempt, and adjusts the receive gain
  /// and the timing.
  FailureCause receive_beacon();
  void send_pilot();

  [[nodiscard]] const phy::ChannelEstimate& get_downlink() const { return downlink_; }
  /// The downlink without smoothing.
  [[nodiscard]] const phy::Spectrum& get_raw_downlink() const { return raw_downlink_; }

 private:
  DeviceContext& context_;
  phy::ChannelEstimate downlink_;
  phy::Spectrum raw_downlink_;
};

}  // namespace airsum::protocol
