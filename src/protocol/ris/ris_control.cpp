#include "protocol/ris/ris_control.hpp"

#include <algorithm>

#include "core/vectors.hpp"
#include "protocol/feedback/grant.hpp"
#include "protocol/link_adaptation.hpp"

namespace airsum::protocol {

RisServer::RisServer(ServerContext& context, SoundingServer& sounding)
    : context_(context), sounding_(sounding) {
  const RisControlConfig& ris = context.settings.ris;
  if (ris.driver != nullptr) estimator_.emplace(ris.shape, ris.search.group_size);
}

AttemptFailure RisServer::acquire_csi(RoundState& round, ChannelState& channel) {
  AttemptFailure failure = sounding_.acquire_csi(round, channel);
  // A new pattern can raise a low SNR, but resolves no other failure.
  if (!estimator_ || (failure && failure.cause != FailureCause::low_snr)) return failure;
  RisChannelEstimator& estimator = *estimator_;
  if (!failure) {
    if (is_pattern_current(round, channel)) return {};
    if (const AttemptFailure reported = context_.end_attempt(round)) return reported;
  }

  pattern_devices_.clear();
  const Tick start = context_.get_time_ticks();
  // A replay does not need these captures, so they are not recorded.
  phy::CaptureCallback callback = std::exchange(context_.transceiver.capture_callback, {});
  failure = optimize_pattern(round, channel, estimator);
  context_.transceiver.capture_callback = std::move(callback);
  round.ris_estimation_ticks += context_.get_time_ticks() - start;
  channel.pilot_periods = 0;
  if (!failure) failure = sounding_.acquire_csi(round, channel);
  if (failure) return failure;
  pattern_devices_ = round.participants;
  pattern_gains_db_ = compute_gains_db(channel);
  return {};
}

std::vector<double> RisServer::compute_gains_db(const ChannelState& channel) {
  std::vector<double> gains_db(channel.uplinks.estimates.size());
  std::ranges::transform(channel.uplinks.estimates, gains_db.begin(), [&](const auto& uplink) {
    return power_to_db(uplink.get_mean_power()) - context_.get_rx_gain_db();
  });
  return gains_db;
}

bool RisServer::is_pattern_current(const RoundState& round, const ChannelState& channel) {
  const auto is_within_threshold = [&](double gain_db, double initial_gain_db) {
    return std::abs(gain_db - initial_gain_db) < context_.settings.ris.gain_change_threshold_db;
  };
  return round.participants == pattern_devices_ &&
         std::ranges::equal(compute_gains_db(channel), pattern_gains_db_, is_within_threshold);
}

AttemptFailure RisServer::optimize_pattern(RoundState& round, const ChannelState& channel,
                                           RisChannelEstimator& estimator) {
  const RisControlConfig& ris = context_.settings.ris;
  const int device_count = round.get_participant_count();
  // The median device sets the pilot length: a fade of the direct path does not affect the
  // reflected paths.
  const double snr = db_to_power(median(compute_gains_db(channel)) + context_.get_rx_gain_db()) /
                     channel.uplinks.noise_variance;
  const phy::SoundingFormat format =
      plan_sounding(0, 0, device_count, compute_pilot_periods(snr)).sounding;
  std::vector<phy::Spectrum> rx_pilots;
  for (int pattern_index = 0; pattern_index < estimator.get_pattern_count(); ++pattern_index) {
    ris.driver->set_pattern(estimator.get_pattern(pattern_index));
    if (const AttemptFailure failure = request_sounding(round, format, false, rx_pilots))
      return failure;
    if (context_.transceiver.consume_saturation_flag() &&
        context_.transceiver.change_gain(phy::kSaturatedPilotStepDb / 2)) {
      return {0, FailureCause::saturated};
    }
    estimator.add_measurement(pattern_index, device_count, rx_pilots);
  }
  const control::CascadedChannel channels = estimator.estimate_channels();
  apply_pattern(search_pattern(ris.shape, ris.search, channels));
  if (context_.settings.uses_digital_uplink ||
      ris.search.objective == control::Objective::weighted_sum)
    return {};

  // Only the optimised pattern gives every device enough SNR for a norm packet.
  std::vector<double> norms;
  if (const AttemptFailure failure = receive_norms(round, format, norms)) return failure;
  if (std::ssize(norms) == device_count)
    apply_pattern(search_pattern(ris.shape, ris.search, channels, norms));
  return {};
}

void RisServer::apply_pattern(RisPattern pattern) {
  context_.diagnostics.ris_pattern = std::move(pattern);
  context_.settings.ris.driver->set_pattern(context_.diagnostics.ris_pattern);
  context_.settings.ris.driver->verify_pattern();
}

AttemptFailure RisServer::request_sounding(RoundState& round, const phy::SoundingFormat& format,
                                           bool is_norm_requested,
                                           std::vector<phy::Spectrum>& rx_symbols) {
  for (int retry_count = 0;; ++retry_count) {
    ++round.id.attempt;
    round.lead_ticks =
        std::max(round.lead_ticks, context_.lead_controller.get_lead_ticks(retry_count));
    const Tick gap_ticks = get_turnaround_ticks(context_.numerology, round.lead_ticks);
    Tick sounding_start = 0;
    context_.send_commands(round, gap_ticks, [&](Tick start, CommandList& commands) {
      sounding_start = start;
      for (int index = 0; const DeviceId device_id : round.participants) {
        commands.push_back(
            {device_id, SoundingRequest{round.id, start, format, index++, is_norm_requested}});
      }
    });
    rx_symbols = receive_despread_pilots(context_.transceiver, format, sounding_start);
    context_.wait_until(sounding_start + format.get_duration_ticks(context_.numerology));
    const AttemptFailure failure = context_.collect_reports(round, round.participants);
    if (!failure || retry_count >= context_.settings.max_retries) return failure;
  }
}

AttemptFailure RisServer::receive_norms(RoundState& round, const phy::SoundingFormat& format,
                                        std::vector<double>& norms) {
  std::vector<phy::Spectrum> rx_symbols;
  if (const AttemptFailure failure = request_sounding(round, format, false, rx_symbols))
    return failure;
  const phy::SoundingResult uplinks =
      phy::estimate_uplinks(context_.numerology, format, rx_symbols);
  if (const AttemptFailure failure = request_sounding(round, format, true, rx_symbols))
    return failure;
  for (std::size_t index = 0; index < round.participants.size(); ++index) {
    const auto packet =
        context_.packet_codec.decode(rx_symbols[index], uplinks.estimates[index].response);
    if (const auto metric =
            packet ? unpack_metric(*packet, round.participants[index]) : std::nullopt) {
      norms.push_back(metric->rms);
    }
  }
  return {};
}

void send_requested_sounding(DeviceContext& context, const SoundingRequest& request,
                             double gradient_rms) {
  context.transceiver.begin_burst(request.start + context.rx_offset_ticks);
  context.transceiver.append_sounding(
      request.is_norm_requested
          ? context.packet_codec.encode(pack_metric(control::Metric{1, gradient_rms}))
          : phy::get_pilot(context.numerology, 1 + request.participant_index),
      request.sounding, request.participant_index);
  context.tx_stats.signalling_energy += context.transceiver.end_burst();
}

}  // namespace airsum::protocol
