#include "sweep/point.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/toml.hpp"
#include "experiment/experiment_config.hpp"
#include "experiment/task_loader.hpp"
#include "experiment/trial_setup.hpp"

namespace airsum::sweep {

std::string Point::make_data_key() const {
  const learning::TaskSettings& task = settings.task;
  if (!task.is_classification() && !task.data) return "";
  return fmt::format("{} {} {} {} {} {}", std::to_underlying(task.name),
                     task.get_data_path().string(), task.model.value_or("").string(),
                     task.table.label.value_or(""),
                     task.table.feature_columns.value_or(std::vector<std::string>()),
                     task.table.header ? static_cast<int>(*task.table.header) : -1);
}

std::string Point::make_task_key() const {
  std::string key;
  for (const auto& [name, value] : config::get_setting_values(settings, config::Scope::host)) {
    if (name.starts_with("task.") || name == "seed" || name == "devices") key += value + "\n";
  }
  return key;
}

std::unique_ptr<learning::Task> Point::load_task() const {
  config::Settings task_settings = settings;
  return experiment::load_task(task_settings);
}

records::TrialResult Point::run_trial(const learning::Task& task,
                                      const experiment::TrialRun& trial_run) const {
  config::Settings trial_settings = settings;
  experiment::resolve_task_settings(trial_settings, task);
  return experiment::run_training_trial(
      experiment::make_training_config(trial_settings, task, trial_run.trial.number), task,
      trial_run);
}

}  // namespace airsum::sweep
