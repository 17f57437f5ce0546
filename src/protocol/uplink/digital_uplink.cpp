#include "protocol/uplink/digital_uplink.hpp"

#include <algorithm>
#include <bit>

namespace airsum::protocol {
namespace {

/// Faster MCSs have a larger gap to Shannon's rate than this one, and slower ones a smaller gap.
constexpr phy::McsIndex kReferenceMcs = 1;
/// Below this, the quantisation noise of the device's DAC would dominate.
constexpr double kMinBlockAmplitude = 0.03;
constexpr double kRetransmissionGainDb = 1.5;

}  // namespace

DigitalUplinkServer::DigitalUplinkServer(ServerContext& context)
    : context_(context),
      modem_(context.numerology, context.transceiver.get_radio(), context.settings.min_snr_db) {
  modem_.get_transceiver().throw_if_cancelled = context.settings.throw_if_cancelled;
}

double DigitalUplinkServer::compute_effective_snr(const phy::ChannelEstimate& uplink,
                                                  double noise_power) const {
  const phy::Numerology& numerology = context_.numerology;
  const double spectral_efficiency = phy::Modem::get_bits_per_tick(numerology, kReferenceMcs) *
                                     numerology.get_fft_size() /
                                     numerology.get_active_subcarrier_count();
  const double amplitude =
      phy::compute_required_amplitude(uplink.response, noise_power, kReferenceMcs);
  return (std::exp2(spectral_efficiency) - 1) / (amplitude * amplitude);
}

phy::McsIndex DigitalUplinkServer::select_nearest_mcs(double bit_rate_bps) const {
  const auto compute_rate_error = [&](phy::McsIndex mcs) {
    return std::abs(std::log(phy::Modem::get_bits_per_tick(context_.numerology, mcs) *
                             context_.settings.sample_rate / bit_rate_bps));
  };
  phy::McsIndex mcs = 0;
  while (mcs < phy::kMaxMcs && compute_rate_error(mcs + 1) < compute_rate_error(mcs)) ++mcs;
  return mcs;
}

void DigitalUplinkServer::receive_transfer(RoundState& round, const ChannelState& channel,
                                           UplinkTransfer& transfer) {
  const phy::ChannelEstimate& uplink = channel.uplinks.estimates.at(
      std::ranges::find(round.participants, transfer.device_id) - round.participants.begin());
  const auto compute_amplitude = [&](phy::McsIndex mcs) {
    return phy::compute_required_amplitude(uplink.response, channel.uplinks.noise_variance, mcs);
  };
  phy::McsIndex mcs = select_nearest_mcs(transfer.bit_rate_bps);

  const std::size_t block_count = phy::count_blocks(transfer.bytes.size());
  std::vector missing_masks(ceil_div(block_count, UplinkGrant::kMaxBlockCount), ~std::uint64_t{0});
  missing_masks.back() >>= missing_masks.size() * UplinkGrant::kMaxBlockCount - block_count;
  // Each pass has more power than the last, and a slower MCS if it would exceed peak power.
  for (int pass = 0; pass <= 1 + context_.settings.max_retries && !transfer.is_delivered; ++pass) {
    const double boost = db_to_amplitude(pass * kRetransmissionGainDb);
    while (mcs < phy::kMaxMcs && boost * compute_amplitude(mcs) > 1) ++mcs;
    round.lead_ticks = context_.lead_controller.get_lead_ticks(pass / 2);
    UplinkGrant grant{.id = round.id,
                      .lead_ticks = round.lead_ticks,
                      .timing_advance_ticks = std::llround(uplink.fit.delay_ticks),
                      .mcs_index = mcs,
                      .amplitude = static_cast<float>(std::min(
                          boost * std::max(compute_amplitude(mcs), kMinBlockAmplitude), 1.0))};
    for (std::uint64_t& mask : missing_masks) {
      grant.block_mask = mask;
      if (mask != 0) mask = receive_blocks(round, grant, transfer);
      grant.first_block += UplinkGrant::kMaxBlockCount;
    }
    transfer.is_delivered = std::ranges::max(missing_masks) == 0;
  }
}

std::uint64_t DigitalUplinkServer::receive_blocks(RoundState& round, UplinkGrant grant,
                                                  UplinkTransfer& transfer) {
  grant.id.attempt = ++round.id.attempt;
  context_.send_commands(round, 0, [&](Tick start, CommandList& commands) {
    grant.start = start;
    commands.push_back({transfer.device_id, grant});
  });
  std::uint64_t lost_mask = 0;
  Tick block_start = grant.start;
  for (std::uint64_t mask = grant.block_mask; mask != 0; mask &= mask - 1) {
    const int bit_index = std::countr_zero(mask);
    const std::size_t block_index = grant.first_block + bit_index;
    const std::span block = phy::get_block(transfer.bytes, block_index);
    if (!modem_.receive_block(block_start, grant.mcs_index,
                              grant.compute_block_key(transfer.device_id, block_index), block)) {
      lost_mask |= std::uint64_t{1} << bit_index;
    }
    block_start += phy::Modem::get_block_ticks(context_.numerology, block.size(), grant.mcs_index);
  }
  transfer.duration_s +=
      static_cast<double>(block_start - grant.start) / context_.settings.sample_rate;
  // A block that passes its CRC is valid, whatever the radios report.
  context_.collect_reports(round, {&transfer.device_id, 1});
  return lost_mask;
}

DigitalUplinkDevice::DigitalUplinkDevice(DeviceContext& context)
    : context_(context), modem_(context.numerology, context.radio, context.settings.min_snr_db) {}

void DigitalUplinkDevice::start_transfer(const UplinkGrant& grant) {
  grant_ = grant;
  context_.timing_advance_ticks = grant.timing_advance_ticks;
}

Tick DigitalUplinkDevice::get_next_event_tick() const {
  return context_.get_tx_start(grant_.start) -
         2 * get_turnaround_ticks(context_.numerology, grant_.lead_ticks);
}

bool DigitalUplinkDevice::send_next_block() {
  context_.radio.wait_until(get_next_event_tick());
  const std::size_t block_index = grant_.first_block + std::countr_zero(grant_.block_mask);
  const std::span block = phy::get_block(bytes_, block_index);
  grant_.block_mask &= grant_.block_mask - 1;
  const bool is_last = grant_.block_mask == 0;
  context_.tx_stats.payload_energy += modem_.send_block(
      context_.get_tx_start(grant_.start), grant_.mcs_index,
      grant_.compute_block_key(context_.device_id, block_index), block, !is_last, grant_.amplitude);
  grant_.start += phy::Modem::get_block_ticks(context_.numerology, block.size(), grant_.mcs_index);
  return is_last;
}

}  // namespace airsum::protocol
