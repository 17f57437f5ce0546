#pragma once

#include "records/run_directory.hpp"
#include "sweep/analysis.hpp"
#include "sweep/runner.hpp"

namespace airsum::sweep {

/// Owns the output directory and the journal of a sweep. Exists on rank 0, or in the only process.
class SweepCoordinator {
 public:
  /// If `should_resume`, reopens `output_directory` and throws InputError unless it contains a
  /// sweep with the same settings and data. Otherwise creates it as `RunDirectory::create` does.
  SweepCoordinator(const Grid& grid, SweepRunner& runner,
                   const std::filesystem::path& output_directory, const std::string& run_name,
                   bool should_resume);

  [[nodiscard]] const std::filesystem::path& get_path() const { return directory_.get_path(); }
  /// Returns the warnings about the settings and the data.
  [[nodiscard]] const std::vector<Warning>& get_warnings() const { return warnings_; }
  [[nodiscard]] std::size_t count_ended_trials() const { return journal_.count_trials(); }

  /// Calls `SweepRunner::run_pending_trials`. Throws RunError if a stop request interrupts it.
  void run_pending_trials(Cluster* cluster, const std::function<void(std::size_t)>& on_progress);
  /// Writes the CSV files and summary.json. All trials must have ended.
  [[nodiscard]] Analysis write_results() const;

 private:
  const Grid& grid_;
  SweepRunner& runner_;
  records::RunDirectory directory_;
  Journal journal_;
  std::vector<Warning> warnings_;
};

}  // namespace airsum::sweep
