#pragma once

// The digital uplink: one device at a time sends its quantised gradient in CRC-protected blocks,
// and the server requests the lost blocks again.

#include "phy/digital/modem.hpp"
#include "protocol/csi/channel_state.hpp"
#include "protocol/device_context.hpp"
#include "protocol/server_context.hpp"

namespace airsum::protocol {

class DigitalUplinkServer {
 public:
  explicit DigitalUplinkServer(ServerContext& context);

  /// Returns the SNR at which Shannon's formula gives the rate of the modem on `uplink`.
  [[nodiscard]] double compute_effective_snr(const phy::ChannelEstimate& uplink,
                                             double noise_power) const;

  /// Receives the bytes of a participant of the sounding in `channel`, with retransmissions.
  void receive_transfer(RoundState& round, const ChannelState& channel, UplinkTransfer& transfer);

 private:
  /// Returns the MCS whose rate is nearest to `bit_rate_bps` on a logarithmic scale.
  [[nodiscard]] phy::McsIndex select_nearest_mcs(double bit_rate_bps) const;
  /// Returns the mask of the granted blocks that were lost.
  std::uint64_t receive_blocks(RoundState& round, UplinkGrant grant, UplinkTransfer& transfer);

  ServerContext& context_;
  phy::Modem modem_;
};

class DigitalUplinkDevice {
 public:
  explicit DigitalUplinkDevice(DeviceContext& context);

  void set_bytes(std::vector<std::uint8_t> bytes) { bytes_ = std::move(bytes); }

  void start_transfer(const UplinkGrant& grant);
  /// Returns the tick at which the next block is queued.
  [[nodiscard]] Tick get_next_event_tick() const;
  /// Returns true after the last block of the grant.
  bool send_next_block();

 private:
  DeviceContext& context_;
  phy::Modem modem_;
  std::vector<std::uint8_t> bytes_;
  UplinkGrant grant_;  ///< The blocks that remain, and the start of the first
};

}  // namespace airsum::protocol
