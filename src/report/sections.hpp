// The sections of a report, and their inputs.

#pragma once

#include "records/participation.hpp"
#include "report/csv_record.hpp"
#include "report/page.hpp"
#include "report/report_config.hpp"

namespace airsum::report {

struct ReportInput {
  std::filesystem::path path;
  ReportConfig config;
  io::Json summary;  ///< Empty until the run has ended
};

/// Statistics of a run's CSV files, for the overview and the node status table.
struct RunStatistics {
  struct FailureStatistics {
    std::optional<protocol::AttemptFailure>
        failure;  ///< Empty if the description is not recognised
    std::int64_t count = 0;
    int first_round = 0;
    int last_round = 0;
  };

  records::Participation participation;  ///< Only the sender counts are set
  std::int64_t round_count = 0;
  std::int64_t failed_round_count = 0;
  std::int64_t dropped_round_count = 0;
  std::map<std::string, FailureStatistics, std::less<>> failures;  ///< Keyed by description
  double last_score = kMissingValue;                               ///< Of the last evaluated round
  // Medians over the rounds.
  double nmse_db = kMissingValue;
  double estimated_nmse_db = kMissingValue;
  double noise_limit_db = kMissingValue;
  double min_snr_db = kMissingValue;
  double max_phase_error_deg = kMissingValue;
};

Axis make_score_axis(bool is_accuracy);

// The sections of a run's report. Each reads one file.
void add_round_plots(const ReportInput& input, RunStatistics& statistics, Page& page);
void add_device_plots(const ReportInput& input, RunStatistics& statistics, Page& page);
void add_snapshot_plots(const ReportInput& input, const RunStatistics& statistics, Page& page);
void add_run_overview(const ReportInput& input, const RunStatistics& statistics, Page& page);

bool is_measurement_directory(const std::filesystem::path& directory);
void add_measurement_report(const ReportInput& input, Page& page);
void add_sweep_report(const ReportInput& input, Page& page);
void add_calibration_report(const ReportInput& input, Page& page);

}  // namespace airsum::report
