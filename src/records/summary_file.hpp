#pragma once

// Serialises summary.json and preprocessing.json.

#include "calibration/assessment.hpp"
#include "learning/task.hpp"
#include "protocol/settings.hpp"
#include "records/records_config.hpp"
#include "records/summary.hpp"

namespace airsum::records {

/// Adding a key does not change the format. A summary from an earlier release can lack `failures`.
inline constexpr int kSummaryFormat = 1;

/// Returns summary.json of a sweep. `summary_config` is that of its first point.
std::string format_sweep_summary(const SummaryConfig& summary_config, std::size_t point_count,
                                 std::size_t trial_count, std::optional<int> min_sender_count,
                                 std::span<const Warning> warnings);

/// Returns preprocessing.json.
std::string format_preprocessing(const learning::TableInfo& table);

/// Returns summary.json of a calibration: its warnings, and the predicted error budget of a trial
/// with `protocol`.
std::string format_calibration_summary(const calibration::Calibration& measurements,
                                       const SummaryConfig& summary_config,
                                       const protocol::ProtocolSettings& protocol,
                                       const calibration::Assessment& assessment);

/// Returns summary.json of `airsum scan`, `monitor` or `doctor`.
std::string format_measurement_summary(const SummaryConfig& summary_config, bool has_succeeded,
                                       const std::string& message,
                                       const std::map<std::string, double>& results = {});

/// Returns summary.json of a run.
std::string format_run_summary(const Summary& summary, const SummaryConfig& summary_config);

}  // namespace airsum::records
