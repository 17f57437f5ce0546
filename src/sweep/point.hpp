#pragma once

#include <memory>

#include "config/settings.hpp"
#include "experiment/trainer.hpp"

namespace airsum::sweep {

/// One combination of the axes' values. The runner and the analysis use only the methods, and never
/// read `settings`.
struct Point {
  config::Settings settings;        ///< Resolved, except for the learning rate
  std::vector<std::string> labels;  ///< One for each axis
  std::size_t first_trial = 0;      ///< 0-based index among the trials of all points

  [[nodiscard]] std::size_t get_trial_count() const { return settings.trials; }
  [[nodiscard]] std::size_t get_round_count() const { return settings.rounds; }
  [[nodiscard]] int get_device_count() const { return settings.devices; }
  [[nodiscard]] std::size_t get_evaluation_period() const {
    return settings.task.get_evaluation_period();
  }
  [[nodiscard]] bool uses_digital_uplink() const { return settings.uses_digital_uplink(); }

  /// Equal for points that read the same content from the same files. Empty for synthetic data.
  [[nodiscard]] std::string make_data_key() const;
  /// Equal for points for which `load_task` gives the same task.
  [[nodiscard]] std::string make_task_key() const;

  [[nodiscard]] std::unique_ptr<learning::Task> load_task() const;
  [[nodiscard]] records::TrialResult run_trial(const learning::Task& task,
                                               const experiment::TrialRun& trial_run) const;
};

}  // namespace airsum::sweep
