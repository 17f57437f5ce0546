#include "experiment/links/packet_transport.hpp"

#include <algorithm>
#include <ranges>

#include "phy/digital/modem.hpp"
#include "protocol/device.hpp"
#include "protocol/server.hpp"
#include "runtime/in_process_network.hpp"

namespace airsum::experiment {
namespace {

class ShannonTransport final : public PacketTransport {
 public:
  ShannonTransport(const ShannonTransportConfig& config, const TrialContext& trial)
      : config_(config), channel_(config.channel, trial.snapshot) {}

  [[nodiscard]] control::RadioLimits get_radio_limits() const override { return config_.limits; }

  std::span<const double> measure_snrs(int round) override {
    snrs_.clear();
    for (const double power_gain : channel_.draw_power_gains(round, config_.round_duration_s, {})) {
      snrs_.push_back(power_gain * config_.mean_snr);
    }
    return snrs_;
  }

  LinkReport transmit_packets(int /*round*/, std::span<PacketTransfer> transfers) override {
    LinkReport report;
    for (PacketTransfer& transfer : transfers) {
      const double snr = snrs_[transfer.device_id.get_index()];
      const double power_w =
          control::ShannonLinkModel(config_.limits, snr).compute_power_w(transfer.planned_rate_bps);
      transfer.is_delivered = true;  // Always, so `report.channels` is indexed as the senders
      transfer.duration_s =
          8.0 * static_cast<double>(transfer.bytes.size()) / transfer.planned_rate_bps;
      transfer.energy_j = transfer.duration_s * power_w;
      report.energy_j = report.energy_j.value_or(0) + transfer.energy_j;
      report.air_time_s = std::max(report.air_time_s.value_or(0), transfer.duration_s);
      report.channels.push_back({std::sqrt(snr * config_.noise_to_peak_ratio), 0});
    }
    return report;
  }

 private:
  ShannonTransportConfig config_;
  FlatChannel channel_;
  std::vector<double> snrs_;
};

class ModemTransport final : public PacketTransport {
 public:
  ModemTransport(const ModemTransportConfig& config, const TrialContext& trial)
      : config_(config),
        network_(runtime::open_in_process_network(config.network, /*value_count=*/1,
                                                  /*model_size=*/0, *trial.stop, {})),
        reporter_(config.reporter, trial, *network_) {}

  [[nodiscard]] control::RadioLimits get_radio_limits() const override {
    const double sample_rate = config_.reporter.sample_rate;
    const phy::Numerology& numerology = config_.reporter.numerology;
    const double max_rate_bps = phy::Modem::get_bits_per_tick(numerology, 0) * sample_rate;
    const double min_rate_bps =
        phy::Modem::get_bits_per_tick(numerology, phy::kMaxMcs) * sample_rate;
    return {sample_rate * numerology.get_active_subcarrier_count() / numerology.get_fft_size(),
            std::clamp(config_.min_rate_bps, min_rate_bps, max_rate_bps), max_rate_bps,
            config_.peak_power_w};
  }

  std::span<const double> measure_snrs(int round) override {
    network_->redraw_fading(round);
    reporter_.begin_round(round);
    for (const DeviceId device_id : make_device_ids(config_.reporter.peak_powers_w.size()))
      network_->get_device(device_id).set_payload_bytes(round, {});
    result_ = network_->get_server().sound_uplinks(round, snrs_);
    return snrs_;
  }

  LinkReport transmit_packets(int round, std::span<PacketTransfer> transfers) override {
    std::vector<protocol::UplinkTransfer> uplink_transfers;
    for (PacketTransfer& transfer : transfers) {
      uplink_transfers.push_back({transfer.device_id, transfer.planned_rate_bps,
                                  std::vector<std::uint8_t>(transfer.bytes.size())});
      network_->get_device(transfer.device_id).set_payload_bytes(round, std::move(transfer.bytes));
    }
    network_->get_server().receive_transfers(uplink_transfers, result_);
    for (const auto [transfer, uplink_transfer] : std::views::zip(transfers, uplink_transfers)) {
      transfer.bytes = std::move(uplink_transfer.bytes);
      transfer.is_delivered = uplink_transfer.is_delivered;
      transfer.duration_s = uplink_transfer.duration_s;
      transfer.energy_j = network_->get_device(transfer.device_id).get_tx_stats().payload_energy *
                          config_.reporter.joules_per_tick[transfer.device_id.get_index()];
    }
    return reporter_.make_report(result_, {});
  }

  void serialize_state(Archive& archive) override { network_->serialize_state(archive); }
  [[nodiscard]] std::vector<hw::RadioStatus> get_radio_statuses() const override {
    return network_->get_radio_statuses();
  }

 private:
  ModemTransportConfig config_;
  std::unique_ptr<runtime::InProcessNetwork> network_;
  RoundReporter reporter_;
  std::vector<double> snrs_;
  protocol::RoundResult result_;
};

}  // namespace

std::unique_ptr<PacketTransport> make_packet_transport(const PacketTransportConfig& config,
                                                       const TrialContext& trial) {
  if (const auto* shannon_config = std::get_if<ShannonTransportConfig>(&config))
    return std::make_unique<ShannonTransport>(*shannon_config, trial);
  return std::make_unique<ModemTransport>(std::get<ModemTransportConfig>(config), trial);
}

}  // namespace airsum::experiment
