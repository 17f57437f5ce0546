#include "protocol/server_context.hpp"

#include <algorithm>

namespace airsum::protocol {

ServerContext::ServerContext(ProtocolSettings protocol_settings, hw::Radio& radio,
                             ServerBackhaul& backhaul)
    : settings(std::move(protocol_settings)),
      numerology(settings.numerology),
      transceiver(numerology, radio),
      packet_codec(numerology),
      lead_controller(settings),
      backhaul_(backhaul) {
  transceiver.throw_if_cancelled = settings.throw_if_cancelled;
}

AttemptFailure ServerContext::collect_reports(RoundState& round,
                                              std::span<const DeviceId> device_ids) {
  const auto is_missed_signal = [](AttemptFailure failure) {
    return get_failure_info(failure.cause).is_missed_signal;
  };
  // A missed signal or a frame without data can be the effect of another node's fault.
  const auto get_priority = [&](AttemptFailure failure) {
    if (is_missed_signal(failure)) return 0;
    return get_failure_info(failure.cause).is_frame_local ? 1 : 2;
  };
  const auto invalidate_frames = [&](std::optional<Tick> from) {
    round.fault_tick = std::min(round.fault_tick.value_or(std::numeric_limits<Tick>::max()),
                                from.value_or(std::numeric_limits<Tick>::min()));
  };
  round.fault_tick.reset();
  // The reports follow every burst.
  reserved_until = std::numeric_limits<Tick>::min();
  const hw::Fault fault = transceiver.consume_fault();
  // A lost grant silences the devices, and a lost capture ends the attempt before it is used.
  if (fault != hw::Fault::none && fault != hw::Fault::late && fault != hw::Fault::underflow &&
      fault != hw::Fault::overflow && fault != hw::Fault::lost_packet) {
    invalidate_frames(std::nullopt);
  }
  AttemptFailure result{0, to_failure_cause(fault)};
  std::size_t headroom_count = 0;
  for (const DeviceId device_id : device_ids) {
    const AttemptReport report = backhaul_.receive_report(device_id, round.id)
                                     .value_or({round.id, FailureCause::report_timeout});
    round.required_lead_ticks =
        std::max<Tick>(round.required_lead_ticks, report.required_lead_ticks);
    // The weakest device sets the level, so it has no headroom unless the detection was false.
    if (report.has_power_headroom && ++headroom_count == device_ids.size()) {
      invalidate_frames(std::nullopt);
      if (!result) result = {0, FailureCause::false_timer_detection};
    }
    const AttemptFailure failure{device_id.get_number(), report.cause};
    if (is_missed_signal(failure)) round.unsynchronized_devices.insert(device_id);
    if (!failure) continue;
    if (!get_failure_info(failure.cause).is_frame_local) invalidate_frames(report.fault_tick);
    if (!result || get_priority(failure) > get_priority(result)) result = failure;
  }
  return result;
}

AttemptFailure ServerContext::end_attempt(RoundState& round) {
  send_commands(round, 0, [&](Tick /*start*/, CommandList& commands) {
    for (const DeviceId device_id : round.participants)
      commands.push_back({device_id, EndAttemptCommand{round.id}});
  });
  return collect_reports(round, round.participants);
}

}  // namespace airsum::protocol
