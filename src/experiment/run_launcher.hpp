#pragma once

#include "config/ineffective_settings.hpp"
#include "experiment/trial_runner.hpp"
#include "experiment/trial_setup.hpp"

namespace airsum::experiment {

/// The user's arguments for a run.
struct RunOptions {
  std::filesystem::path config_path;
  std::vector<std::string> overrides;
  std::filesystem::path output_directory;
  bool should_resume = false;

  /// The name of the run's directory under runs/.
  [[nodiscard]] std::string get_run_name() const {
    return config_path.empty() ? "run" : config_path.stem();
  }
};

/// Resolves the settings of a training run, creates or reopens its directory, and builds its job.
class RunLauncher {
 public:
  /// Executes the job, typically through run_trials.
  using JobExecutor = std::function<void(const config::Settings&, records::RunDirectory&, Job)>;

  explicit RunLauncher(RunOptions options, PowerRule rule = {});

  /// Resolved, except for the learning rate.
  config::Settings settings;

  config::Command command = config::Command::run;
  std::vector<Warning> warnings;  ///< Raised by the command before the run starts

  /// Call after load_task(settings). `make_remote_network` is as for run_training_trial.
  void execute_run(const learning::Task& task, const NetworkFactory& make_remote_network,
                   const JobExecutor& execute_job) const;
  /// Loads the task, and trains with all devices in this process.
  void execute_local_run(const JobExecutor& execute_job);

 private:
  RunOptions options_;
};

}  // namespace airsum::experiment
