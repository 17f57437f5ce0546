#include "protocol/uplink/analog_uplink_server.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "protocol/gain_control.hpp"
#include "protocol/link_adaptation.hpp"

namespace airsum::protocol {

AnalogUplinkServer::AnalogUplinkServer(ServerContext& context, PowerControlServer& power_control)
    : context_(context),
      power_control_(power_control),
      receiver_(context.transceiver),
      monitor_(context.settings),
      assembler_(context.settings.get_payload_layout()),
      data_receiver_(context.settings, receiver_, assembler_),
      beacon_ofdm_(context.numerology) {
  timer_symbols_.reserve(phy::kMaxDevices);
}

void AnalogUplinkServer::begin_round() {
  assembler_.begin_round();
  losses_.begin_round();
}

AttemptFailure AnalogUplinkServer::receive_sum(RoundState& round, const ChannelState& channel) {
  format_ = channel.format;
  context_.diagnostics.frame_numerology = format_.numerology;
  if (beacon_ofdm_.get_numerology() != format_.numerology)
    beacon_ofdm_ = phy::Ofdm(format_.numerology);
  state_ = {};
  state_.last_level_tick = context_.get_time_ticks();
  frames_.clear();
  grants_.clear();
  losses_.begin_attempt();
  receiver_.begin_attempt(channel);
  data_receiver_.begin_attempt(channel);
  monitor_.begin_attempt(channel, context_.get_time_ticks());
  power_control_.begin_attempt(channel);
  assembler_.begin_attempt(round, format_.numerology);
  const std::size_t symbol_count = assembler_.get_symbol_count();
  deferral_.begin_attempt(static_cast<Tick>(symbol_count) * format_.numerology.get_symbol_length(),
                          get_turnaround(round), context_.settings.sample_rate,
                          is_fading() ? channel.fade_depth : 1);

  const std::size_t initial_missing_count = assembler_.get_missing_count();
  run_frames(round, channel);
  const AttemptFailure failure = end_attempt(round);
  has_made_progress_ =
      assembler_.get_missing_count() + std::max(symbol_count / 64, 16UZ) <= initial_missing_count;
  return failure;
}

// The next frame is scheduled after the last capture that ends in time for it, so that it has the
// latest measurements.
void AnalogUplinkServer::run_frames(RoundState& round, const ChannelState& channel) {
  while (!losses_.has_stalled() && !context_.transceiver.has_capture_fault()) {
    const bool has_queued_symbols = assembler_.get_queued_count() > 0;
    if (!has_queued_symbols && state_.data_frames_in_flight == 0) return;
    // A fading channel is tracked until the last data is confirmed.
    const bool needs_frame = (has_queued_symbols || is_fading()) && !frames_.full();
    if (frames_.empty() || (needs_frame && frames_.front().schedule.get_symbol_start(
                                               get_capture_end(frames_.front())) +
                                                   get_turnaround(round) >
                                               state_.next_start)) {
      send_frame(round, channel);
      continue;
    }
    Frame& frame = frames_.front();
    receive_next_part(round, frame);
    if (frame.next_symbol_index == frame.command.uplink.get_length()) frames_.pop_front();
  }
}

AttemptFailure AnalogUplinkServer::end_attempt(RoundState& round) {
  // An in-band backhaul must not send while the devices still do.
  context_.reserved_until =
      frames_.empty() ? std::numeric_limits<Tick>::min() : frames_.back().schedule.get_end();
  const AttemptFailure reported = context_.end_attempt(round);
  if (round.fault_tick) assembler_.discard_symbols_after(*round.fault_tick);
  if (assembler_.get_missing_count() == 0) {
    losses_.finish_complete_attempt(reported);
    return {};
  }
  const AttemptFailure failure =
      losses_.select_failure(reported, monitor_.find_carrier_offset(round.participants));
  if (failure == AttemptFailure{0, FailureCause::saturated})
    context_.transceiver.change_gain(kSaturatedPayloadStepDb);
  return failure;
}

void AnalogUplinkServer::finish_round(RoundResult& result, Buffer<float>& mean) {
  assembler_.finish_round(result, mean);
  result.frame_failures = losses_.get_frame_failures();
  result.doppler_hz = monitor_.get_doppler_hz();
}

void AnalogUplinkServer::send_frame(const RoundState& round, const ChannelState& channel) {
  const double gain = monitor_.get_weakest_gain();
  // Each failed attempt doubles the repetitions, because the sounding may overestimate the SNR.
  const FramePlan plan =
      plan_frame(context_.settings, power_control_.get_scheme(), format_,
                 {round.get_participant_count(), get_turnaround(round), state_.gap_ticks,
                  context_.get_time_ticks() - channel.schedule.beacon_start,
                  std::ldexp(gain * gain / receiver_.get_noise_power(), -round.failure_count),
                  monitor_.get_doppler_hz(), is_fading(), receiver_.get_burst_rate()});
  context_.reserved_until = std::max(context_.reserved_until, state_.next_start);
  FrameCommand command;
  command.id = round.id;
  // Without pilots, the devices know their channels better than the server does.
  if (!context_.settings.uses_reciprocity)
    command.doppler_hz = static_cast<float>(monitor_.get_doppler_hz());
  command.start = context_.get_earliest_start(round);
  // The weakest device must still reach the target after it has faded for one response time.
  command.target_rx_amplitude =
      static_cast<float>(kTargetAmplitudeFactor * gain * (is_fading() ? 0.8 : 1));
  const std::optional<PowerAllocation> allocation = compose_frame(round, plan, command);

  std::array<float, phy::kMaxDevices> pilot_amplitudes{};
  Tick earliest_start = std::numeric_limits<Tick>::max();
  context_.send_commands(round, get_turnaround(round), [&](Tick start, CommandList& commands) {
    earliest_start = std::min(earliest_start, start);
    command.start = start;
    command.min_next_start = compute_next_start(round, plan, command);
    // On an in-band backhaul the next commands follow this frame, and the next frame follows those.
    if (start > earliest_start)
      command.min_next_start = make_schedule(command).get_end() + get_turnaround(round);
    for (std::size_t index = 0; const DeviceId device_id : round.participants) {
      const bool is_sounded = !channel.timings.empty();
      if (state_.frame_count == 0) {
        commands.push_back({device_id, FrameSetup{round.id, format_, channel.noise.active_band,
                                                  is_sounded ? std::optional(channel.timings[index])
                                                             : std::nullopt}});
      }
      if (is_sounded) {
        command.pilot_amplitude = pilot_amplitudes[index] =
            static_cast<float>(monitor_.get_pilot_amplitude(index));
        command.csi = monitor_.get_feedback(index);
      }
      commands.push_back({device_id, command});
      ++index;
    }
  });
  monitor_.clear_feedback();
  const FrameSchedule schedule = make_schedule(command);
  if (schedule.has_downlink()) send_downlink(command);
  if (command.downlink.grant_packet_count > 0) {
    const PowerAllocation granted = power_control_.get_allocation().value_or(PowerAllocation());
    if (grants_.empty() || grants_.back().allocation.timer_id != granted.timer_id)
      grants_.push_back({granted, schedule.get_downlink_end() + get_turnaround(round)});
    state_.last_grant_start = command.start;
    state_.needs_grant = false;
  }
  frames_.push_back(
      {command, schedule, allocation.value_or(PowerAllocation()), pilot_amplitudes, gain});
  state_.data_frames_in_flight += allocation ? 1 : 0;
  state_.gap_ticks = command.start - earliest_start;
  state_.next_start = state_.gap_ticks > 0 && allocation ? schedule.get_end()
                                                         : compute_next_start(round, plan, command);
  ++state_.frame_count;
}

std::optional<PowerAllocation> AnalogUplinkServer::find_usable_allocation(Tick uplink_start) const {
  for (const SentGrant& grant : grants_ | std::views::reverse) {
    // An in-band frame starts at least a turnaround after the end of the previous one.
    if (grant.usable_from <= uplink_start || state_.gap_ticks > 0) return grant.allocation;
  }
  return std::nullopt;
}

std::optional<PowerAllocation> AnalogUplinkServer::compose_frame(const RoundState& round,
                                                                 const FramePlan& plan,
                                                                 FrameCommand& command) {
  const std::optional<PowerAllocation>& latest = power_control_.get_allocation();
  command.downlink = plan.downlink;
  command.uplink = plan.uplink;
  const bool has_grant = latest && !state_.is_level_obsolete &&
                         (state_.needs_grant || grants_.empty() ||
                          grants_.back().allocation.timer_id != latest->timer_id);
  if (!has_grant) command.downlink.grant_packet_count = 0;

  const FrameSchedule full_schedule = make_schedule(command);
  const std::size_t capacity =
      count_data_symbols(format_, plan, full_schedule.get_end() - command.start);
  const std::size_t queued_count = assembler_.get_queued_count();
  std::optional<PowerAllocation> allocation =
      find_usable_allocation(full_schedule.get_symbol_start(0));
  const double queued_fraction =
      static_cast<double>(queued_count) / static_cast<double>(assembler_.get_symbol_count());
  // On a static channel, data waits for the grant that replaces a lost one.
  if (queued_count == 0 || state_.is_level_obsolete ||
      (!is_fading() && has_grant && state_.needs_grant))
    allocation.reset();
  if (allocation && deferral_.should_defer(command.start, allocation->divisor, queued_fraction)) {
    // On a static channel such a level comes from a corrupted timer.
    state_.needs_timer = true;
    allocation.reset();
  }
  if (allocation) {
    command.level_id = allocation->timer_id;
    // A remainder that is not worth a frame of its own is appended.
    const bool is_remainder_short =
        queued_count <=
        std::min(capacity + capacity / 4, phy::PayloadDemodulator::kMaxStagedSymbols);
    command.data =
        assembler_.take_symbols(is_remainder_short ? std::max(queued_count, capacity) : capacity);
    for (const SymbolRange& range : command.data) command.uplink.data_symbol_count += range.count;
  } else {
    command.uplink.reference_count = 0;
  }

  compose_measurements(round, plan, capacity, command);
  return allocation;
}

// Pilots and timers serve later frames, so on a static channel the last frames need none, until one
// is rejected. A long timer is sent only if the level may have to change.
void AnalogUplinkServer::compose_measurements(const RoundState& round, const FramePlan& plan,
                                              std::size_t capacity, FrameCommand& command) {
  const FeedbackScheme& scheme = power_control_.get_scheme();
  const std::size_t later_count = assembler_.get_queued_count();
  const bool has_csi =
      monitor_.has_csi() && (state_.frame_count > 0 || format_.numerology == context_.numerology);
  const bool is_timer_cheap =
      !scheme.is_sequential && plan.uplink.timer.get_length() * 16UZ <= capacity;
  const bool is_level_open = !power_control_.get_allocation() || is_fading() ||
                             state_.needs_timer || state_.is_level_obsolete;
  if (has_csi && power_control_.can_request_timer() &&
      (is_level_open || power_control_.get_search_step() > 0 ||
       (is_timer_cheap && later_count > (command.data.empty() ? 2 : 1) * capacity))) {
    TimerRequest& timer = command.timer.emplace(power_control_.request_timer());
    const Tick search_ticks = scheme.is_sequential ? state_.level_interval_ticks : 0;
    const auto narrow = [](Tick ticks) {
      return static_cast<std::int32_t>(std::min<Tick>(ticks, INT32_MAX));
    };
    timer.level_delay_ticks = narrow(2 * (plan.response_ticks + state_.gap_ticks) + search_ticks);
    timer.level_duration_ticks = narrow(std::max(plan.period_ticks, search_ticks));
    state_.needs_timer = false;
  } else {
    command.uplink.timer.symbol_count = 0;
  }
  constexpr int kSearchStepsPerPilot = 4;
  if (!is_fading() && ((later_count == 0 && !state_.has_rejected_frame) ||
                       power_control_.get_search_step() % kSearchStepsPerPilot != 0))
    command.uplink.pilots.symbol_count = 0;
  if (!monitor_.has_csi()) {
    // The first estimate of a long channel must not add much to the noise of the sum.
    const int factor = ceil_div(10 * round.get_participant_count() * format_.response_order,
                                format_.numerology.get_active_subcarrier_count());
    command.uplink.pilots = plan.uplink.pilots;
    command.uplink.pilots.repetition_count = static_cast<std::uint16_t>(
        std::min(plan.uplink.pilots.repetition_count * std::min(factor, 8), kMaxRepetitionCount));
  }
}

Tick AnalogUplinkServer::compute_next_start(const RoundState& round, const FramePlan& plan,
                                            const FrameCommand& command) const {
  const FrameSchedule schedule = make_schedule(command);
  const Tick response_start =
      schedule.get_symbol_start(command.uplink.get_opening_index()) + get_turnaround(round);
  if (is_fading() && monitor_.has_csi())
    return std::max(schedule.get_end(), command.start + plan.period_ticks);
  if (command.data.empty()) return std::max(schedule.get_end(), response_start);
  if (assembler_.get_queued_count() > 0)
    return std::max(schedule.get_end(), command.start + plan.period_ticks / 2);
  // Another frame can only be a retransmission.
  return std::max(schedule.get_end(), schedule.get_downlink_end() + get_turnaround(round));
}

void AnalogUplinkServer::send_downlink(const FrameCommand& command) {
  const DownlinkLayout& downlink = command.downlink;
  context_.transceiver.begin_burst(command.start);
  if (downlink.beacon_periods > 0) {
    const phy::Numerology& numerology = format_.numerology;
    context_.transceiver.append_repeated_symbol(
        beacon_ofdm_, phy::get_pilot(numerology, 0), numerology.get_cp_length(),
        numerology.get_repeated_symbol_ticks(downlink.beacon_periods));
  }
  if (downlink.grant_packet_count > 0) power_control_.append_grants(command.id, downlink);
  context_.transceiver.end_burst();
}

int AnalogUplinkServer::get_capture_end(const Frame& frame) const {
  const UplinkLayout& uplink = frame.command.uplink;
  if (frame.next_symbol_index < uplink.get_opening_index()) return uplink.get_opening_index();
  const int end = std::max(frame.next_symbol_index, uplink.get_data_index()) +
                  receiver_.get_max_capture_symbols();
  return end < uplink.get_closing_index() ? end : uplink.get_length();
}

void AnalogUplinkServer::receive_next_part(RoundState& round, Frame& frame) {
  const UplinkLayout& uplink = frame.command.uplink;
  const int end = get_capture_end(frame);
  const int first = std::exchange(frame.next_symbol_index, end);
  receiver_.expected_power =
      round.get_participant_count() *
      std::pow(frame.command.target_rx_amplitude / kTargetAmplitudeFactor, 2);
  const auto age_ticks = static_cast<double>(get_turnaround(round) + state_.gap_ticks);
  losses_.set_fading(is_fading(),
                     monitor_.get_doppler_hz() * age_ticks / context_.settings.sample_rate);
  const auto to_seconds = [&](Tick ticks) {
    return static_cast<double>(ticks) / context_.settings.sample_rate;
  };
  losses_.set_frame_overhead(
      to_seconds(frame.schedule.get_symbol_start(uplink.get_opening_index()) - frame.command.start),
      to_seconds(state_.gap_ticks));
  if (first < uplink.get_opening_index()) {
    receive_pilots(round, frame);
    if (const auto index = monitor_.find_absent_participant())
      return losses_.add_absent_device(round.participants[*index]);
    return receive_timer(round, frame);
  }
  if (uplink.data_symbol_count == 0) return;
  data_receiver_.receive_symbols(frame.command, frame.schedule, first, end);
  if (end == uplink.get_length() && !context_.transceiver.has_capture_fault())
    finish_data(round, frame);
}

void AnalogUplinkServer::receive_pilots(const RoundState& round, Frame& frame) {
  const SymbolBlock& pilots = frame.command.uplink.pilots;
  if (pilots.symbol_count == 0) return;
  Tick tick = 0;
  bool is_jammed = false;
  for (int symbol = 0; std::cmp_less(symbol, pilots.symbol_count); ++symbol) {
    const Tick start = frame.schedule.get_symbol_start(symbol * pilots.repetition_count);
    tick = std::midpoint(start,
                         frame.schedule.get_symbol_start((symbol + 1) * pilots.repetition_count));
    const SymbolReceiver::Average average =
        receiver_.receive_average(phy::CaptureType::sounding, start, pilots.repetition_count);
    is_jammed = is_jammed || !average.is_usable;
    const int first = symbol * format_.comb_spacing;
    const int last = std::min(first + format_.comb_spacing, round.get_participant_count());
    for (int index = first; index < last && average.is_usable; ++index)
      monitor_.measure_pilot(index, tick, average.values, frame.pilot_amplitudes[index]);
  }
  if (context_.transceiver.has_capture_fault()) return;
  monitor_.finish_pilots(tick);
  frame.has_all_pilots = !is_jammed && monitor_.has_all_pilots();
  if (!monitor_.has_csi())
    losses_.add_loss({0, is_jammed ? FailureCause::interference : FailureCause::check_failed},
                     true);
}

void AnalogUplinkServer::receive_timer(RoundState& round, const Frame& frame) {
  const FrameCommand& command = frame.command;
  if (!command.timer) return;
  const SymbolBlock& block = command.uplink.timer;
  const bool had_level = power_control_.get_allocation().has_value();
  timer_symbols_.clear();
  for (int symbol = 0; std::cmp_less(symbol, block.symbol_count); ++symbol) {
    const SymbolReceiver::Average average =
        receiver_.receive_average(phy::CaptureType::timer,
                                  frame.schedule.get_symbol_start(command.uplink.get_timer_index() +
                                                                  symbol * block.repetition_count),
                                  block.repetition_count);
    if (context_.transceiver.has_capture_fault()) return;
    if (!average.is_usable) {
      state_.needs_timer = true;
      power_control_.discard_timer();
      return losses_.add_loss(
          {0, average.is_saturated ? FailureCause::saturated : FailureCause::interference},
          !had_level || state_.is_level_obsolete);
    }
    timer_symbols_.push_back(average.values);
  }

  const std::uint16_t previous_id =
      power_control_.get_allocation().value_or(PowerAllocation()).timer_id;
  const TimerResult result = power_control_.receive_timer(
      round, *command.timer, command.target_rx_amplitude, timer_symbols_);
  if (!result.failure)
    state_.is_level_obsolete = !result.is_complete && result.next_window.has_value();
  if (!result.is_complete) {
    state_.needs_timer = true;
    // A search for the slot window is no failure, unless it does not converge.
    if (result.failure) {
      losses_.add_loss(result.failure, !had_level || state_.is_level_obsolete);
    } else if (result.next_window) {
      losses_.add_search_step();
    }
    return;
  }
  // A corrupted sounding or pilot has lowered this level if a static channel is now much stronger.
  constexpr double kMaxGainRatio = 1.4;
  if (!is_fading() && monitor_.get_weakest_gain() > kMaxGainRatio * frame.weakest_gain) {
    state_.is_level_obsolete = true;
    return;
  }
  const PowerAllocation allocation = power_control_.get_allocation().value_or(PowerAllocation());
  state_.level_change_count += had_level && allocation.timer_id != previous_id ? 1 : 0;
  state_.level_interval_ticks =
      command.start - std::exchange(state_.last_level_tick, command.start);
  // A level that has changed without fading is checked by another timer.
  state_.needs_timer |= had_level && allocation.timer_id != previous_id;
  if (!had_level) losses_.reset_stall();
  deferral_.add_level(allocation.divisor);
  monitor_.add_level(command.start, allocation.divisor);
}

// With the real mapping, the error that a free clock's phase noise causes has a heavy tail. A long
// payload averages it over its frames, and that of one frame is cheap to repeat.
bool AnalogUplinkServer::needs_repetition(const Frame& frame) const {
  constexpr double kMaxFlatErrorRatio = 0.25;
  constexpr int kMaxPayloadRepetitionCount = 4;
  const ProtocolSettings& settings = context_.settings;
  return settings.has_free_clocks && settings.mapping == phy::Mapping::real && !is_fading() &&
         frame.command.uplink.data_symbol_count >= assembler_.get_symbol_count() &&
         state_.error_precision > 0 && state_.error_precision * (1 + kMaxFlatErrorRatio) < 1 &&
         state_.payload_repetition_count < kMaxPayloadRepetitionCount;
}

void AnalogUplinkServer::finish_data(const RoundState& round, const Frame& frame) {
  --state_.data_frames_in_flight;
  const std::size_t initial_missing_count = assembler_.get_missing_count();
  const DataReceiver::Result result =
      data_receiver_.finish_frame(frame.command, frame.schedule, frame.allocation,
                                  round.participants, is_fading(), frame.has_all_pilots);
  if (is_fading() || state_.level_change_count > 0) assembler_.queue_worst_symbols(is_fading());
  if (result.has_usable_symbols)
    state_.error_precision += 1 / (1 + std::max(result.flat_error_ratio, 0.0));
  if (needs_repetition(frame)) {
    assembler_.queue_symbols(frame.command.data);
    ++state_.payload_repetition_count;
  }
  // Without fading, a level that is far below a later one came from a corrupted pilot or timer.
  constexpr double kMaxLevelRatio = 1.8;
  if (monitor_.get_doppler_hz() == 0 &&
      power_control_.get_allocation().value_or(frame.allocation).divisor >
          kMaxLevelRatio * frame.allocation.divisor)
    assembler_.queue_symbols(frame.command.data);
  const bool is_stall = initial_missing_count > 0
                            ? assembler_.get_missing_count() == initial_missing_count
                            : !result.has_usable_symbols;
  if (!is_stall) losses_.reset_stall();
  if (result.failure) losses_.add_loss(result.failure, is_stall, result.is_silent);

  // A device may have missed the grant, or may be unable to reach the level or the target.
  state_.needs_timer |= result.is_rejected;
  state_.has_rejected_frame |= result.is_rejected || state_.payload_repetition_count > 0;
  state_.needs_grant |= result.is_silent && frame.command.start > state_.last_grant_start;
  if (result.is_silent) monitor_.scale_gain_bound(1.0 / 3);
  if (result.min_boost > 1) {
    monitor_.scale_gain_bound(result.min_boost * frame.command.target_rx_amplitude /
                              kTargetAmplitudeFactor / monitor_.get_weakest_gain());
  }
}

}  // namespace airsum::protocol
