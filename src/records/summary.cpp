#include "records/summary.hpp"

#include <fmt/format.h>

#include "core/vectors.hpp"

namespace airsum::records {
namespace {

void accumulate_metric(OptionalMetric& total, OptionalMetric value, double weight = 1) {
  if (value) total = total.value_or(0) + weight * *value;
}

void append_if_present(std::vector<double>& values, OptionalMetric value) {
  if (value) values.push_back(*value);
}

OptionalMetric compute_median_if_any(std::vector<double> values) {
  return values.empty() ? std::nullopt : OptionalMetric(median(std::move(values)));
}

void check_scheduler_targets(const SchedulerTotals& scheduler_totals, Summary& summary) {
  constexpr double kLatencyToleranceFactor = 1.05;
  constexpr double kAccuracyTolerance = 0.02;
  if (scheduler_totals.round_count == 0) return;
  summary.latency_s = scheduler_totals.latency_s / scheduler_totals.round_count;
  summary.power_w = scheduler_totals.power_w / scheduler_totals.round_count;
  if (summary.count_trials(TrialStatus::finished) == 0) return;
  if (scheduler_totals.latency_s > kLatencyToleranceFactor * scheduler_totals.latency_target_s) {
    summary.unreachable_targets["adaptive.latency_s"] =
        fmt::format("the mean latency is {:.3g} s against a target of {:.3g} s",
                    scheduler_totals.latency_s / scheduler_totals.round_count,
                    scheduler_totals.latency_target_s / scheduler_totals.round_count);
  }
  if (const double accuracy = summary.accuracy.value_or(1);
      accuracy < scheduler_totals.accuracy_target - kAccuracyTolerance) {
    summary.unreachable_targets["adaptive.accuracy"] =
        fmt::format("the final accuracy is {:.3f} against a target of {}{}", accuracy,
                    scheduler_totals.accuracy_target,
                    scheduler_totals.is_slope_limited ? "; raise adaptive.slope or rounds" : "");
  }
}

}  // namespace

void SchedulerTotals::merge(const SchedulerTotals& other) {
  round_count += other.round_count;
  latency_s += other.latency_s;
  latency_target_s += other.latency_target_s;
  power_w += other.power_w;
  if (other.round_count == 0) return;
  accuracy_target = other.accuracy_target;
  is_slope_limited = other.is_slope_limited;
}

void TrialTotals::add_round(const RoundRecord& record, int device_count) {
  participation.add_round(record, device_count);
  if (const std::optional<SchedulerRecord>& scheduler_record = record.scheduler) {
    scheduler.merge({1, scheduler_record->latency_s, scheduler_record->latency_target_s,
                     scheduler_record->power_w, scheduler_record->accuracy_target,
                     scheduler_record->queues.back() < 0});
  }
  applied_round_count += record.status == RoundStatus::applied ? 1 : 0;
  dropped_round_count += record.status == RoundStatus::dropped ? 1 : 0;
  retried_round_count += record.get_retry_count() > 0 ? 1 : 0;
  if (record.loss && record.status != RoundStatus::diverged) {
    gap = record.gap;
    accuracy = record.accuracy;
  }
  accumulate_metric(energy_j, record.energy_j);
  accumulate_metric(signalling_j, record.signalling_j);
  accumulate_metric(air_time_s, record.air_time_s);
  append_if_present(nmse_db, record.nmse_db);
  append_if_present(estimated_nmse_db, record.estimated_nmse_db);
  append_if_present(noise_limit_db, record.noise_limit_db);
  for (const protocol::AttemptFailure failure : record.failures) failure_counts.add(failure);
}

int Summary::count_trials(TrialStatus status) const {
  return trial_counts.contains(status) ? trial_counts.at(status) : 0;
}

TrialStatus Summary::get_status() const {
  for (const auto status :
       {TrialStatus::interrupted, TrialStatus::finished, TrialStatus::diverged}) {
    if (count_trials(status) > 0 && (is_complete || status == TrialStatus::interrupted))
      return status;
  }
  return TrialStatus::failed;
}

Summary summarise_trials(std::span<const EndedTrial> trials) {
  Summary summary;
  for (const EndedTrial& trial : trials) ++summary.trial_counts[trial.status];
  const bool any_finished = summary.count_trials(TrialStatus::finished) > 0;
  const double trial_weight = 1 / static_cast<double>(trials.size());
  std::vector<double> gaps;
  std::vector<double> accuracies;
  std::vector<double> nmse_values_db;
  std::vector<double> nmse_estimates_db;
  std::vector<double> noise_limits_db;
  SchedulerTotals scheduler_totals;
  for (const auto& [totals, status, reason] : trials) {
    if (summary.reason.empty()) summary.reason = reason;
    summary.rounds_completed += totals.applied_round_count;
    summary.rounds_retried += totals.retried_round_count;
    summary.rounds_dropped += totals.dropped_round_count;
    summary.participation.merge(totals.participation);
    scheduler_totals.merge(totals.scheduler);
    accumulate_metric(summary.energy_j, totals.energy_j, trial_weight);
    accumulate_metric(summary.signalling_j, totals.signalling_j, trial_weight);
    accumulate_metric(summary.air_time_s, totals.air_time_s, trial_weight);
    nmse_values_db.insert(nmse_values_db.end(), totals.nmse_db.begin(), totals.nmse_db.end());
    nmse_estimates_db.append_range(totals.estimated_nmse_db);
    noise_limits_db.insert(noise_limits_db.end(), totals.noise_limit_db.begin(),
                           totals.noise_limit_db.end());
    summary.failure_counts.merge(totals.failure_counts);
    if (any_finished && status != TrialStatus::finished) continue;
    append_if_present(gaps, totals.gap);
    append_if_present(accuracies, totals.accuracy);
  }
  summary.gap = compute_median_if_any(std::move(gaps));
  summary.accuracy = compute_median_if_any(std::move(accuracies));
  summary.nmse_db = compute_median_if_any(std::move(nmse_values_db));
  summary.estimated_nmse_db = compute_median_if_any(std::move(nmse_estimates_db));
  summary.noise_limit_db = compute_median_if_any(std::move(noise_limits_db));
  check_scheduler_targets(scheduler_totals, summary);
  return summary;
}

}  // namespace airsum::records
