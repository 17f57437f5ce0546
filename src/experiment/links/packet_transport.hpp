#pragma once

#include <memory>
#include <variant>

#include "control/resources.hpp"
#include "experiment/links/flat_channel.hpp"
#include "experiment/links/round_reporter.hpp"
#include "runtime/network_config.hpp"

namespace airsum::experiment {

/// One device's quantised gradient, and the result of its transfer.
struct PacketTransfer {
  DeviceId device_id;
  double planned_rate_bps;
  std::vector<std::uint8_t> bytes;  ///< The transmitted bytes, replaced by the received ones
  bool is_delivered = false;
  double duration_s = 0;
  double energy_j = 0;
};

/// The physical layer of the digital link. Each round calls `measure_snrs`, then
/// `transmit_packets`.
class PacketTransport {
 public:
  virtual ~PacketTransport() = default;

  [[nodiscard]] virtual control::RadioLimits get_radio_limits() const = 0;
  /// Updates the RIS pattern and returns each device's linear SNR at peak power. Empty if the
  /// sounding fails.
  virtual std::span<const double> measure_snrs(int round) = 0;
  /// The report has the costs and failures of the whole round, including the sounding.
  virtual LinkReport transmit_packets(int round, std::span<PacketTransfer> transfers) = 0;

  virtual void serialize_state(Archive& /*archive*/) {}
  [[nodiscard]] virtual std::vector<hw::RadioStatus> get_radio_statuses() const { return {}; }
};

/// The link model of docs/adaptive.md: each device has a dedicated band and transmits at the
/// Shannon rate.
struct ShannonTransportConfig {
  FlatChannelConfig channel;
  control::RadioLimits limits;
  double round_duration_s;     ///< The interval at which the fading is sampled
  double mean_snr;             ///< Of device 1 at peak power
  double noise_to_peak_ratio;  ///< Receiver noise power over peak transmit power
};

/// The packet modem on IQ samples.
struct ModemTransportConfig {
  runtime::NetworkConfig network;
  ReporterConfig reporter;
  double min_rate_bps;  ///< Clamped to the rates of the modem
  double peak_power_w;
};

using PacketTransportConfig = std::variant<ShannonTransportConfig, ModemTransportConfig>;

std::unique_ptr<PacketTransport> make_packet_transport(const PacketTransportConfig& config,
                                                       const TrialContext& trial);

}  // namespace airsum::experiment
