#include "protocol/server.hpp"

#include <algorithm>

#include "core/threading/thread_priority.hpp"
#include "protocol/csi/synchronization.hpp"

namespace airsum::protocol {

namespace {

/// In a band that is occupied for most of the time, every link appears weak or distorted.
AttemptFailure find_root_cause(const RoundState& round, AttemptFailure failure) {
  using enum FailureCause;
  constexpr std::array kEffects{
      missed_beacon, low_snr,     timer_detection_failed, missed_grant, clipped,     check_failed,
      phase_error,   sync_failed, metric_decode_failed,   doppler,      delay_spread};
  const bool is_band_occupied = 4 * round.occupied_sounding_count > round.sounding_count;
  return is_band_occupied && std::ranges::contains(kEffects, failure.cause)
             ? AttemptFailure{0, interference}
             : failure;
}

}  // namespace

Server::Server(const ProtocolSettings& settings, hw::Radio& radio, ServerBackhaul& backhaul)
    : context_(settings, radio, backhaul),
      sounding_(context_),
      reciprocity_(context_, sounding_),
      ris_(context_, sounding_),
      power_control_(context_),
      analog_uplink_(context_, power_control_) {
  if (settings.uses_digital_uplink) digital_uplink_.emplace(context_);
}

RoundResult Server::aggregate_gradients(std::uint32_t round_number, Buffer<float>& mean) {
  const ScopedThreadPriority priority(context_.settings.is_realtime, ThreadPriority::processing);
  Round round;
  round.state.id.round = round_number;
  analog_uplink_.begin_round();
  RoundResult result = run_with_retries(round, [&] { return run_analog_attempt(round); });
  if (!result.is_usable) return result;

  result.senders = round.state.participants;
  result.measurements.resize(result.senders.size());
  for (std::size_t index = 0; UplinkMeasurement& measurement : result.measurements) {
    if (round.channel.schedule.has_sounding()) {
      measurement.snr =
          round.channel.uplinks.estimates[index].get_mean_power() / round.channel.noise.active_band;
    }
    measurement.phase_rad = std::arg(1.0 + analog_uplink_.get_reference_errors()[index++]);
  }
  if (const auto dbm = context_.transceiver.get_radio().get_rx_full_scale_dbm())
    result.full_scale_w = dbm_to_watts(*dbm);
  analog_uplink_.finish_round(result, mean);
  return result;
}

AttemptFailure Server::run_analog_attempt(Round& round) {
  if (const AttemptFailure failure = context_.settings.uses_reciprocity
                                         ? start_with_reciprocity(round)
                                         : start_with_sounding(round)) {
    return failure;
  }
  const AttemptFailure failure = analog_uplink_.receive_sum(round.state, round.channel);
  round.has_made_progress = analog_uplink_.has_made_progress();
  if (context_.settings.uses_reciprocity)
    reciprocity_.update_drift(round.state, analog_uplink_.get_reference_errors());
  return failure;
}

AttemptFailure Server::start_with_sounding(Round& round) {
  if (const AttemptFailure failure = ris_.acquire_csi(round.state, round.channel)) return failure;
  const AttemptFailure failure = sounding_.plan_frames(round.state, round.channel);
  if (!failure) return {};
  const AttemptFailure reported = context_.end_attempt(round.state);
  return reported ? reported : failure;
}

AttemptFailure Server::start_with_reciprocity(Round& round) {
  // Only a sounding shows whether the RIS pattern is stale.
  if (ris_.has_ris()) {
    if (const AttemptFailure failure = ris_.acquire_csi(round.state, round.channel)) return failure;
    if (const AttemptFailure failure = context_.end_attempt(round.state)) return failure;
  }
  if (const AttemptFailure failure = reciprocity_.calibrate_if_stale(round.state, round.channel))
    return failure;
  reciprocity_.start_attempt(round.state, round.channel);
  return {};
}

RoundResult Server::sound_uplinks(std::uint32_t round_number, std::vector<double>& snrs) {
  const ScopedThreadPriority priority(context_.settings.is_realtime, ThreadPriority::processing);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): value() throws
  const DigitalUplinkServer& digital_uplink = digital_uplink_.value();
  Round& round = digital_round_ = {};
  round.state.id.round = round_number;
  RoundResult result = run_with_retries(round, [&] {
    const AttemptFailure failure = ris_.acquire_csi(round.state, round.channel);
    // A device with a low SNR does not fail the round: it is not scheduled.
    if (failure.cause == FailureCause::low_snr) return AttemptFailure();
    return failure ? failure : context_.end_attempt(round.state);
  });
  snrs.clear();
  if (!result.is_usable) return result;
  const phy::SoundingResult& uplinks = round.channel.uplinks;
  for (const phy::ChannelEstimate& uplink : uplinks.estimates)
    snrs.push_back(digital_uplink.compute_effective_snr(uplink, uplinks.noise_variance));
  return result;
}

void Server::receive_transfers(std::span<UplinkTransfer> transfers, RoundResult& result) {
  const ScopedThreadPriority priority(context_.settings.is_realtime, ThreadPriority::processing);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): value() throws
  DigitalUplinkServer& digital_uplink = digital_uplink_.value();
  const Tick start = context_.get_time_ticks();
  for (UplinkTransfer& transfer : transfers) {
    digital_uplink.receive_transfer(digital_round_.state, digital_round_.channel, transfer);
    if (!transfer.is_delivered)
      result.failures.push_back({transfer.device_id.get_number(), FailureCause::blocks_lost});
  }
  result.air_ticks += context_.get_time_ticks() - start;
}

RoundResult Server::run_with_retries(Round& round,
                                     const std::function<AttemptFailure()>& run_attempt) {
  RoundState& state = round.state;
  LeadTimeController& lead_controller = context_.lead_controller;
  RoundResult result;
  const Tick first_beacon_start =
      context_.get_time_ticks() +
      get_turnaround_ticks(context_.numerology, lead_controller.get_lead_ticks(0));
  for (int late_count = 0;;) {
    state.participants = context_.get_ready_devices();
    std::erase_if(state.participants, [&](DeviceId device_id) {
      return std::ranges::contains(state.excluded_devices, device_id);
    });
    if (state.participants.empty()) break;
    state.lead_ticks = lead_controller.get_lead_ticks(late_count);
    state.required_lead_ticks = 0;
    context_.transceiver.consume_min_slack();

    round.has_made_progress = false;
    const AttemptFailure failure = run_attempt();

    const bool is_late = get_failure_info(failure.cause).recovery.increase_lead;
    late_count += is_late ? 1 : 0;
    const Tick server_lead_ticks = compute_required_lead(context_.settings, state.lead_ticks,
                                                         context_.transceiver.consume_min_slack());
    lead_controller.add_measurement(context_.get_time_ticks(), state.lead_ticks,
                                    std::max(state.required_lead_ticks, server_lead_ticks),
                                    is_late);
    result.is_usable = !failure;
    if (result.is_usable) break;
    result.failures.push_back(find_root_cause(state, failure));
    const bool can_succeed = prepare_retry(round, failure, late_count);
    if (round.has_made_progress) {
      state.failure_count = 0;
      late_count = std::min(late_count, 1);
    } else if ((++state.failure_count > context_.settings.max_retries || !can_succeed) &&
               !exclude_device(round, failure)) {
      break;
    }
    context_.prepare_backhaul_retry();
  }
  reciprocity_.end_round();

  result.air_ticks = std::max<Tick>(context_.get_time_ticks() - first_beacon_start, 0);
  result.reciprocity_calibration_ticks = state.reciprocity_calibration_ticks;
  result.ris_estimation_ticks = state.ris_estimation_ticks;
  result.collision_count = state.collision_count;
  result.lead_ticks = state.lead_ticks;
  result.excluded_devices = state.excluded_devices;
  return result;
}

bool Server::exclude_device(Round& round, AttemptFailure failure) const {
  const std::optional<int> min_count = context_.settings.min_sender_count;
  if (!min_count || round.state.get_participant_count() <= *min_count || failure.node_id == 0 ||
      !get_failure_info(failure.cause).recovery.exclude_device) {
    return false;
  }
  round.state.excluded_devices.emplace_back(failure.node_id);
  round.state.failure_count = 0;
  round.channel.pilot_periods = 0;
  return true;
}

bool Server::prepare_retry(Round& round, AttemptFailure failure, int late_count) {
  mark_unsynchronized_devices(round.state, failure, late_count);
  // A sounding has already tried the longest pilot; without one, the margin can still grow.
  if (round.channel.schedule.has_sounding())
    return !get_failure_info(failure.cause).recovery.wait_for_new_fading;
  return reciprocity_.handle_failure(failure.cause);
}

}  // namespace airsum::protocol
