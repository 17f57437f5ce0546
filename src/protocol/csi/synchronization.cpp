#include "protocol/csi/synchronization.hpp"

#include <algorithm>

namespace airsum::protocol {

void mark_unsynchronized_devices(RoundState& round, AttemptFailure failure, int late_count) {
  const ResyncScope scope = get_failure_info(failure.cause).recovery.resynchronize;
  if (scope == ResyncScope::all_devices ||
      (scope == ResyncScope::all_devices_if_retry_failed && round.failure_count > 0)) {
    round.unsynchronized_devices.insert(round.participants.begin(), round.participants.end());
  } else if (scope == ResyncScope::failed_device ||
             (scope == ResyncScope::failed_device_if_late_again && late_count > 1)) {
    if (failure.node_id > 0) round.unsynchronized_devices.emplace(failure.node_id);
  }
}

AttemptFailure synchronize_devices(ServerContext& context, RoundState& round) {
  ++round.id.attempt;
  std::vector<DeviceId> device_ids;
  std::ranges::set_intersection(std::exchange(round.unsynchronized_devices, {}), round.participants,
                                std::back_inserter(device_ids));
  const Tick turnaround_ticks = get_turnaround_ticks(context.numerology, round.lead_ticks);
  const SyncRequest request{round.id,
                            3 * turnaround_ticks + phy::get_sync_ticks(context.numerology)};
  Tick sync_start = 0;
  context.send_commands(round, 0, [&](Tick start, CommandList& commands) {
    // The search must begin before the burst, which takes one more turnaround than a beacon.
    sync_start = start + turnaround_ticks;
    for (const DeviceId device_id : device_ids) commands.push_back({device_id, request});
  });
  phy::send_sync_burst(context.transceiver, sync_start);
  return context.collect_reports(round, device_ids);
}

SyncDevice::SyncDevice(DeviceContext& context, hw::Radio& local_radio)
    : context_(context),
      detector_(context.numerology, local_radio, context.settings.get_normalized_carrier(),
                context.settings.get_max_cfo()) {}

void SyncDevice::start_search(Tick timeout_ticks) {
  const Tick now = context_.radio.to_local_tick(context_.radio.get_time_ticks());
  detector_.start_search(now);
  search_deadline_ = now + timeout_ticks;
}

bool SyncDevice::has_search_timed_out() const {
  return detector_.get_next_event_tick() > search_deadline_ && !detector_.has_candidate_peak();
}

void SyncDevice::apply_sync_result(const phy::SyncResult& result) {
  context_.radio.clock_mapping = result.clock_mapping;
  cfo_memory_s_ = 0;
  is_synchronized_ = true;
}

bool SyncDevice::align_to_schedule(const SoundingSchedule& schedule) {
  const double sample_rate = context_.settings.sample_rate;
  const Tick offset_ticks = context_.radio.get_time_ticks() - schedule.beacon_start +
                            get_turnaround_ticks(context_.numerology, schedule.lead_ticks);
  const double offset_s = std::round(static_cast<double>(offset_ticks) / sample_rate);
  if (context_.settings.has_free_clocks) return is_synchronized_ && offset_s == 0;
  if (!is_synchronized_)
    context_.radio.clock_mapping.local_tick += std::llround(offset_s * sample_rate);
  return true;
}

void SyncDevice::correct_frequency(double cfo_hz, double duration_s) {
  // Older measurements count for at most this long, so that the clock follows a drift.
  constexpr double kMaxMemoryS = 0.03;
  if (duration_s <= 0) return;
  // A larger offset is a step, to which the older measurements do not apply.
  constexpr double kMaxDriftHz = 30;
  if (std::abs(cfo_hz) > kMaxDriftHz) cfo_memory_s_ = 0;
  const double weight = duration_s / (duration_s + cfo_memory_s_);
  cfo_memory_s_ = std::min(cfo_memory_s_ + duration_s, kMaxMemoryS);
  context_.radio.apply_correction(context_.radio.get_time_ticks(), 0,
                                  -weight * cfo_hz / context_.settings.sample_rate);
}

}  // namespace airsum::protocol
