#include "experiment/run_launcher.hpp"

#include <fmt/core.h>

#include "config/channel_files.hpp"
#include "config/radio_config.hpp"
#include "config/toml.hpp"
#include "core/error.hpp"
#include "core/threading/parallel.hpp"
#include "experiment/experiment_config.hpp"
#include "experiment/task_loader.hpp"
#include "io/npy.hpp"
#include "records/file_names.hpp"
#include "records/rounds_migration.hpp"
#include "records/summary_file.hpp"
#include "records/warnings.hpp"
#include "runtime/testbed_config.hpp"

namespace airsum::experiment {
namespace {

namespace fs = std::filesystem;

records::RunDirectory reopen_run_directory(const fs::path& path, const config::Settings& settings,
                                           const ChecksumMap& checksums,
                                           records::Checkpoint& checkpoint) {
  records::RunDirectory run_directory(path);
  if (exists(path / records::kSummaryFileName) && !exists(path / records::kCheckpointFileName)) {
    throw InputError(fmt::format("the run in {} has ended, and has no checkpoint", path.string()));
  }
  if (exists(path / records::kSentFileName)) {
    throw InputError(fmt::format("cannot resume {}: it is a device's directory", path.string()));
  }
  const auto difference = config::find_first_difference(
      config::get_setting_values(config::load_settings(path / records::kConfigFileName, {}),
                                 config::Scope::run),
      config::get_setting_values(settings, config::Scope::run));
  if (difference) {
    throw InputError(fmt::format("the run in {} has {} = {}, and cannot resume with {}",
                                 path.string(), difference->key, difference->local,
                                 difference->remote));
  }
  checkpoint = records::read_checkpoint(path);
  if (const auto mismatch = find_checksum_mismatch(checkpoint.checksums, checksums)) {
    throw InputError(fmt::format("cannot resume the run in {}: {}", path.string(), *mismatch));
  }
  if (checkpoint.format == 1 && !checksums.empty())
    checkpoint.warnings.push_back(records::make_unverified_data_warning());
  records::migrate_rounds_file(path, checkpoint);
  run_directory.truncate_to_checkpoint(checkpoint.table_sizes, settings);
  records::migrate_participation(path, settings.devices, checkpoint);
  return run_directory;
}

}  // namespace

RunLauncher::RunLauncher(RunOptions options, PowerRule rule) : options_(std::move(options)) {
  if (options_.should_resume && options_.output_directory.empty())
    options_.output_directory = records::RunDirectory::find_newest(options_.get_run_name());
  if (options_.should_resume) records::RunDirectory::require_config(options_.output_directory);
  if (options_.should_resume && options_.config_path.empty())
    options_.config_path = options_.output_directory / records::kConfigFileName;
  settings = config::load_settings(options_.config_path, options_.overrides);
  settings.power.rule = std::move(rule);
  config::resolve_settings(settings);
  config::validate_channel_files(settings);
  runtime::validate_calibration(settings);
}

void RunLauncher::execute_run(const learning::Task& task, const NetworkFactory& make_remote_network,
                              const JobExecutor& execute_job) const {
  records::Checkpoint checkpoint;
  const learning::DataInfo& data = task.get_data_info();
  records::RunDirectory run_directory =
      options_.should_resume
          ? reopen_run_directory(options_.output_directory, settings, data.checksums, checkpoint)
          : records::RunDirectory::create(options_.output_directory, options_.get_run_name(),
                                          settings);
  checkpoint.checksums.insert_range(data.checksums);
  if (data.table)
    io::write_file(run_directory.get_path() / records::kPreprocessingFileName,
                   {records::format_preprocessing(*data.table)});
  std::vector<Warning> all_warnings = config::find_ineffective_settings(settings, command);
  all_warnings.append_range(records::describe_table_changes(data));
  all_warnings.append_range(warnings);
  execute_job(settings, run_directory,
              {[&](const TrialRun& run) {
                 return run_training_trial(make_training_config(settings, task, run.trial.number),
                                           task, run, make_remote_network);
               },
               [&](records::TrialStatus /*status*/, std::span<const float> model) {
                 io::write_npy(run_directory.get_path() / records::kModelFileName, model);
               },
               std::move(checkpoint), std::move(all_warnings)});
}

void RunLauncher::execute_local_run(const JobExecutor& execute_job) {
  config::validate_single_host(settings);
  run_with_threads(settings.threads, [&] {
    const auto task = load_task(settings);
    execute_run(*task, {}, execute_job);
  });
}

}  // namespace airsum::experiment
