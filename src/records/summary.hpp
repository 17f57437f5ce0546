#pragma once

#include <map>
#include <string>

#include "records/failure_counts.hpp"
#include "records/participation.hpp"
#include "records/round_record.hpp"

namespace airsum::records {

/// Sums of SchedulerRecord fields over rounds.
struct SchedulerTotals {
  double round_count = 0;
  double latency_s = 0;
  double latency_target_s = 0;
  double power_w = 0;
  double accuracy_target = 0;  ///< The value in the last round
  /// Queue Y was negative in the last round, so adaptive.slope limited the accuracy.
  bool is_slope_limited = false;

  void merge(const SchedulerTotals& other);
};

/// The totals of one trial.
struct TrialTotals {
  std::int64_t applied_round_count = 0;
  std::int64_t retried_round_count = 0;
  std::int64_t dropped_round_count = 0;
  OptionalMetric gap;
  OptionalMetric accuracy;
  OptionalMetric energy_j;
  OptionalMetric signalling_j;
  OptionalMetric air_time_s;
  std::vector<double> nmse_db;
  std::vector<double> estimated_nmse_db;
  std::vector<double> noise_limit_db;
  FailureCounts failure_counts;
  SchedulerTotals scheduler;

  Participation participation;

  void add_round(const RoundRecord& record, int device_count);
};

/// The result of a run; docs/run-directory.md defines the fields.
struct Summary {
  std::map<TrialStatus, int> trial_counts;
  std::string reason;  ///< EndedTrial::reason of the first trial that did not finish
  std::int64_t rounds_completed = 0;
  std::int64_t rounds_retried = 0;
  std::int64_t rounds_dropped = 0;
  OptionalMetric gap;
  OptionalMetric accuracy;
  OptionalMetric nmse_db;
  OptionalMetric estimated_nmse_db;
  OptionalMetric noise_limit_db;
  OptionalMetric energy_j;
  OptionalMetric signalling_j;
  OptionalMetric air_time_s;
  FailureCounts failure_counts;
  OptionalMetric latency_s;
  OptionalMetric power_w;
  /// Maps the setting key of each target that the run missed to an explanation.
  std::map<std::string, std::string> unreachable_targets;
  Participation participation;
  std::vector<Warning> warnings;
  std::exception_ptr error;  ///< See TrialResult::error
  double wall_time_s = 0;
  bool is_complete = true;  ///< False if the run stopped early

  [[nodiscard]] int count_trials(TrialStatus status) const;
  /// Returns `finished` if any trial finished and the run did not stop early.
  [[nodiscard]] TrialStatus get_status() const;
};

struct EndedTrial {
  TrialTotals totals;
  TrialStatus status = TrialStatus::interrupted;
  std::string reason;
};

Summary summarise_trials(std::span<const EndedTrial> trials);

}  // namespace airsum::records
