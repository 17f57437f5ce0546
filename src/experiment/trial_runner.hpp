#pragma once

#include "experiment/trial_context.hpp"
#include "records/checkpoint.hpp"
#include "records/records_config.hpp"

namespace airsum::experiment {

struct TrialRunnerConfig {
  int trial_count;
  double checkpoint_interval_s;
  bool should_record_devices;
  bool is_real_time;  ///< Whether the trials use a radio driver, and so run one at a time
  records::SummaryConfig summary;
};

/// The work that a command performs in a run directory.
struct Job {
  std::function<records::TrialResult(const TrialRun&)> run_trial;
  /// Stores the vector of the first trial that finished or, if none did, of the first trial.
  std::function<void(records::TrialStatus, std::span<const float>)> store_result;
  /// A job with no initial checkpoint cannot be resumed, and writes no checkpoints.
  std::optional<records::Checkpoint> initial_checkpoint;
  std::vector<Warning> warnings;  ///< Known before the first round
};

using RoundCallback = std::function<void(const records::RoundRecord&)>;

/// Runs the trials, on all threads unless they use radios, writes their records in trial order, and
/// writes summary.json. Calls to `on_round` are serialised, in no fixed order across trials. A run
/// that stops early leaves a checkpoint.
records::Summary run_trials(const TrialRunnerConfig& config, records::RunDirectory& run_directory,
                            Job job, const RoundCallback& on_round, const StopRequest& stop);

/// Unless the run finished, throws RunError with `summary.reason` or rethrows `summary.error`.
void require_finished(const records::Summary& summary, const records::RunDirectory& run_directory);

}  // namespace airsum::experiment
