#include "calibration/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/stop.hpp"
#include "protocol/failure.hpp"
#include "protocol/schedule.hpp"

namespace airsum::calibration {

CalibrationSession::CalibrationSession(const protocol::ProtocolSettings& protocol,
                                       std::span<hw::Radio* const> radios,
                                       std::function<void()> align_clocks)
    : settings(protocol),
      align_clocks_(std::move(align_clocks)),
      lead_ticks_(get_nominal_lead_ticks(protocol)) {
  for (hw::Radio* radio : radios) radios_.emplace_back(latching_radios_.emplace_back(*radio));
}

Tick CalibrationSession::get_next_start_tick(hw::Radio& radio) {
  align_clocks_();
  return radio.get_time_ticks() + protocol::get_turnaround_ticks(settings.numerology, lead_ticks_);
}

bool CalibrationSession::is_attempt_successful(int attempt) {
  constexpr int kMaxAttempts = 12;
  if (is_stop_requested()) throw RunError("the calibration was interrupted");
  protocol::AttemptFailure failure;
  for (int node_id = 0; FaultLatchingRadio& radio : latching_radios_) {
    radio.finish_bursts();
    const hw::FaultEvent fault = std::exchange(radio.first_fault, {});
    if (fault) failure = {node_id, protocol::to_failure_cause(fault.kind)};
    ++node_id;
  }
  if (failure && attempt == kMaxAttempts) {
    throw RunError(fmt::format("calibration failed after {} attempts: {}", kMaxAttempts,
                               protocol::format_failure(failure)));
  }
  if (failure.cause == protocol::FailureCause::late_burst &&
      lead_ticks_ < settings.sample_rate / 20) {
    lead_ticks_ += lead_ticks_ / 2 + 1;
  }
  return !failure;
}

std::map<int, phy::ClockMapping> CalibrationSession::run_sync_search(
    int sender_id, std::span<const int> receiver_ids) {
  std::deque<phy::SyncDetector> detectors;
  for (const int node_id : receiver_ids) {
    detectors.emplace_back(settings.numerology, get_radio(node_id),
                           settings.get_normalized_carrier(), settings.get_max_cfo());
  }
  phy::Transceiver transceiver(settings.numerology, get_radio(sender_id));
  const Tick start = get_next_start_tick(get_radio(sender_id));
  std::vector<Tick> end_ticks;
  for (std::size_t i = 0; i < receiver_ids.size(); ++i) {
    detectors[i].start_search(get_radio(receiver_ids[i]).get_time_ticks());
    end_ticks.push_back(get_next_start_tick(get_radio(receiver_ids[i])) +
                        phy::get_sync_ticks(settings.numerology));
  }
  phy::send_sync_burst(transceiver, start);

  std::map<int, phy::ClockMapping> mappings;
  for (std::size_t i = 0; i < receiver_ids.size(); ++i) {
    while (
        !mappings.contains(receiver_ids[i]) &&
        (detectors[i].get_next_event_tick() < end_ticks[i] || detectors[i].has_candidate_peak())) {
      if (const auto sync_result = detectors[i].process_window())
        mappings[receiver_ids[i]] = sync_result->clock_mapping;
    }
  }
  return mappings;
}

std::map<int, phy::ClockMapping> CalibrationSession::synchronize(
    int sender_id, std::span<const int> receiver_ids) {
  // Each search lowers a saturated receive gain, so a high-SNR testbed needs several.
  constexpr int kMaxSearches = 5;
  std::map<int, phy::ClockMapping> mappings;
  std::vector pending(receiver_ids.begin(), receiver_ids.end());
  for (int search_count = 0; search_count < kMaxSearches && !pending.empty(); ++search_count) {
    mappings.merge(retry_on_fault([&] { return run_sync_search(sender_id, pending); }));
    std::erase_if(pending, [&](int node_id) { return mappings.contains(node_id); });
  }
  return mappings;
}

}  // namespace airsum::calibration
