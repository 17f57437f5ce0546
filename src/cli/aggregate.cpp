#include <fmt/format.h>

#include <atomic>

#include "cli/job.hpp"
#include "config/toml.hpp"
#include "core/error.hpp"
#include "core/threading/parallel.hpp"
#include "experiment/array_aggregator.hpp"
#include "experiment/experiment_config.hpp"
#include "io/npy.hpp"
#include "records/output_check.hpp"

namespace airsum::cli {

void run_aggregate_command(const CommonOptions& options, const AggregateOptions& files) {
  using namespace experiment;
  config::Settings settings = config::load_settings(options.config_path, options.overrides);

  const io::MatrixLimits limits = get_array_limits(settings);
  records::check_array_output(
      files.output_path, options.output_directory,
      std::array{files.input_path, options.config_path, settings.task.data.value_or("")});

  run_with_threads(settings.threads, [&] {
    io::Matrix matrix = io::read_npy(files.input_path, limits);
    const std::pair shape(matrix.rows.size(), matrix.rows.front().size());
    const std::vector warnings = resolve_array_settings(settings, shape.first);

    // Rereading the file for each additional round uses less memory than keeping a copy.
    std::atomic<bool> is_matrix_consumed = false;
    const auto run_trial = [&](const TrialRun& run) {
      std::vector<Buffer<float>> rows;
      const RowSource source = [&]() -> auto& {
        rows.clear();
        rows = is_matrix_consumed.exchange(true) ? io::read_npy(files.input_path, limits).rows
                                                 : std::move(matrix.rows);
        if (std::pair(rows.size(), rows.front().size()) == shape) return rows;
        throw RunError(
            fmt::format("{} changed during the run: its shape was {} x {}, and is now {} x {}",
                        files.input_path.string(), shape.first, shape.second, rows.size(),
                        rows.front().size()));
      };
      ArrayAggregator aggregator(make_aggregator_config(settings, shape.second, run.trial.number),
                                 run.trial);
      records::TrialResult result = aggregator.aggregate_rows(source, run.record_round);
      result.radios = aggregator.get_radio_statuses();
      return result;
    };
    const auto store_mean = [&](records::TrialStatus status, std::span<const float> mean) {
      if (status == records::TrialStatus::finished)
        io::write_npy(files.output_path, mean, matrix.precision);
    };
    records::RunDirectory run_directory =
        records::RunDirectory::create(options.output_directory, "aggregate", settings);
    execute_job(options, settings, run_directory, {run_trial, store_mean, std::nullopt, warnings});
  });
}

}  // namespace airsum::cli
