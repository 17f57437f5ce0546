#pragma once

#include "experiment/round_executor.hpp"
#include "experiment/trial_context.hpp"
#include "learning/optimizer.hpp"
#include "learning/task.hpp"

namespace airsum::experiment {

struct TrainerConfig {
  int round_count;
  int evaluation_period;  ///< In rounds
  int max_consecutive_drops;
  learning::OptimizerSettings optimizer;  ///< Its `rate` is set

  // The trial ends after the first round that meets any of these.
  std::optional<double> target_gap;
  std::optional<double> target_accuracy;
  std::optional<double> max_energy_j;

  /// Whether the link uses a radio driver. Its state is then not part of a checkpoint.
  bool is_real_time;
  /// Whether RoundExecutor::prepare_round changes the link's state.
  bool is_preparation_stateful;
  bool is_single_trial;
};

/// Converts the exception being handled into the result of a paused trial.
records::TrialResult convert_current_exception();

/// Runs one trial of FedSGD. The code is the same on every link, and on one host or several.
records::TrialResult train_trial(const TrainerConfig& config, const learning::Task& task,
                                 RoundExecutor& executor, const TrialRun& run);

}  // namespace airsum::experiment
