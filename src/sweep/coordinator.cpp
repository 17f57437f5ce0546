#include "sweep/coordinator.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "records/file_names.hpp"
#include "records/summary_file.hpp"
#include "records/warnings.hpp"

namespace airsum::sweep {
namespace {

records::RunDirectory reopen_sweep_directory(const std::filesystem::path& path) {
  records::RunDirectory directory(path);
  // A sweep that was killed during start-up has no journal yet.
  if (exists(path / records::kJournalFileName) ||
      config::has_sweep_table(path / records::kConfigFileName))
    return directory;
  throw InputError(fmt::format("{} contains no sweep to resume: its {} has no [sweep] table",
                               path.string(), records::kConfigFileName));
}

}  // namespace

SweepCoordinator::SweepCoordinator(const Grid& grid, SweepRunner& runner,
                                   const std::filesystem::path& output_directory,
                                   const std::string& run_name, bool should_resume)
    : grid_(grid),
      runner_(runner),
      directory_(should_resume
                     ? reopen_sweep_directory(output_directory)
                     : records::RunDirectory::create(output_directory, run_name, grid.base_settings,
                                                     config::to_toml(grid.table))),
      journal_(get_path(), grid.compute_fingerprint(), grid.get_trial_count()),
      warnings_(grid.find_ineffective_settings()) {
  warnings_.append_range(grid.find_ineffective_axes());
  warnings_.append_range(runner.get_warnings());
  if (!runner.verify_data(journal_)) warnings_.push_back(records::make_unverified_data_warning());
  if (!should_resume) return;
  io::write_file(get_path() / records::kConfigFileName,
                 {config::to_toml(grid.base_settings), config::to_toml(grid.table)});
  io::AtomicFileWriter::remove_stale_files(get_path());
}

void SweepCoordinator::run_pending_trials(Cluster* cluster,
                                          const std::function<void(std::size_t)>& on_progress) {
  runner_.run_pending_trials(&journal_, cluster, on_progress);
  if (count_ended_trials() == grid_.get_trial_count()) return;
  throw RunError(fmt::format("interrupted after {} of {} trials. To resume, add --resume --out {}",
                             count_ended_trials(), grid_.get_trial_count(), get_path().string()));
}

Analysis SweepCoordinator::write_results() const {
  Analysis analysis = analyse_sweep(grid_, journal_, get_path());
  std::vector warnings = warnings_;
  warnings.append_range(analysis.warnings);
  io::write_file(
      get_path() / records::kSummaryFileName,
      {records::format_sweep_summary(records::make_summary_config(grid_.points.front().settings),
                                     grid_.points.size(), grid_.get_trial_count(),
                                     analysis.min_sender_count, warnings)});
  return analysis;
}

}  // namespace airsum::sweep
