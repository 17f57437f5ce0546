#include <spdlog/spdlog.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/progress.hpp"
#include "cli/report.hpp"
#include "cli/table.hpp"
#include "core/error.hpp"
#include "core/stop.hpp"
#include "core/threading/parallel.hpp"
#include "records/file_names.hpp"
#include "sweep/coordinator.hpp"

namespace airsum::cli {
namespace {

using namespace sweep;

void run_coordinator(const CommonOptions& options, const Grid& grid, SweepRunner& runner,
                     Cluster* cluster) {
  SweepCoordinator coordinator(grid, runner, options.output_directory, options.get_run_name(),
                               options.should_resume);
  print_warnings(coordinator.get_warnings());
  {
    ProgressBar progress(static_cast<int>(grid.get_trial_count()), 1,
                         static_cast<std::int64_t>(coordinator.count_ended_trials()));
    coordinator.run_pending_trials(cluster, [&](std::size_t ended_count) {
      progress.add_rounds(static_cast<std::int64_t>(ended_count));
    });
  }
  const Analysis analysis = coordinator.write_results();
  try_write_report(coordinator.get_path());
  print_table(analysis.rows);
  print_warnings(analysis.warnings);
  print_output("These are medians. The records are in {}\n", coordinator.get_path().string());
}

void run_rank(CommonOptions options, Cluster* cluster) {
  const bool is_coordinator = cluster == nullptr || cluster->get_rank() == 0;
  if (options.should_resume && options.output_directory.empty() && is_coordinator)
    options.output_directory = records::RunDirectory::find_newest(options.get_run_name());
  if (options.should_resume && is_coordinator)
    records::RunDirectory::require_config(options.output_directory);
  if (options.should_resume && options.config_path.empty()) {
    options.config_path = options.output_directory / records::kConfigFileName;
    if (cluster != nullptr) options.config_path = cluster->broadcast(options.config_path);
  }
  const Grid grid(options.config_path, options.overrides);
  // A stored sweep must remain resumable, so with --resume an ineffective axis is only a warning.
  if (const std::vector axes = grid.find_ineffective_axes();
      !axes.empty() && !options.should_resume)
    throw InputError(axes.front().message);
  if (cluster != nullptr) {
    const std::string fingerprint = std::to_string(grid.compute_fingerprint());
    if (cluster->broadcast(fingerprint) != fingerprint) {
      throw InputError(fmt::format("the ranks have different settings: rank {} differs from rank 0",
                                   cluster->get_rank()));
    }
    if (grid.uses_hardware_driver()) {
      throw InputError(
          R"(a sweep on link = "uhd" uses one testbed, and so must run in one process)");
    }
  }
  catch_stop_signals();
  run_with_threads(grid.base_settings.threads, [&] {
    SweepRunner runner(grid);
    if (const std::string crc = std::to_string(runner.compute_data_checksum());
        cluster != nullptr && cluster->broadcast(crc) != crc) {
      throw InputError(
          fmt::format("task.data or task.model has different content on rank {} than on rank 0",
                      cluster->get_rank()));
    }
    if (is_coordinator) return run_coordinator(options, grid, runner, cluster);
    runner.run_pending_trials(nullptr, cluster, [](std::size_t /*ended_count*/) {});
  });
}

}  // namespace

void run_sweep_command(const CommonOptions& options) {
  const std::unique_ptr cluster = join_cluster();
  if (!cluster) return run_rank(options, nullptr);
  try {
    run_rank(options, cluster.get());
  } catch (const std::exception& error) {
    // Abort all ranks: the others would otherwise block in the next collective call.
    spdlog::error("{}", error.what());
    cluster->abort(dynamic_cast<const InputError*>(&error) != nullptr ? kExitInvalidInput
                                                                      : kExitRunFailed);
  }
}

}  // namespace airsum::cli
