#include "experiment/trial_runner.hpp"

#include <mutex>
#include <utility>

#include "core/error.hpp"
#include "core/host_clock.hpp"
#include "core/threading/parallel.hpp"
#include "experiment/trainer.hpp"
#include "records/file_names.hpp"
#include "records/summary_file.hpp"
#include "records/warnings.hpp"

namespace airsum::experiment {
namespace {

/// Assigns trials to worker threads and commits their results in trial order. The earliest open
/// trial writes directly to the run directory and the checkpoint; later trials buffer their rows
/// until they become the earliest. On resume the later trials restart, and their seeds reproduce
/// the same results.
class TrialRunner {
 public:
  TrialRunner(const TrialRunnerConfig& config, records::RunDirectory& run_directory, Job job,
              const RoundCallback& on_round, const StopRequest& stop)
      : config_(config),
        stop_(stop),
        run_directory_(run_directory),
        on_round_(on_round),
        job_(std::move(job)),

        checkpoint_(std::move(job_.initial_checkpoint).value_or(records::Checkpoint())),
        started_trial_count_(static_cast<int>(checkpoint_.ended_trials.size())),
        resumed_trial_(get_earliest_open_trial()),
        resumed_totals_(checkpoint_.totals),
        resumed_state_(checkpoint_.trainer_state),
        previous_wall_time_s_(checkpoint_.wall_time_s),
        checkpoint_deadline_(make_deadline(config.checkpoint_interval_s)) {}

  void run_worker() {
    try {
      while (const auto trial = claim_next_trial()) run_trial(*trial);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      is_stopping_ = true;
      throw;
    }
  }

  records::Summary finish_run() && {
    const bool is_complete =
        std::ssize(checkpoint_.ended_trials) == config_.trial_count && !pause_reason_;
    if (!is_complete && !pause_reason_) save_checkpoint({}, {});
    // A run that stopped within a round before its first checkpoint resumes from the start.
    if (!is_complete && is_resumable() &&
        !exists(run_directory_.get_path() / records::kCheckpointFileName)) {
      records::Checkpoint initial_checkpoint;
      initial_checkpoint.checksums = checkpoint_.checksums;
      records::write_checkpoint(run_directory_.get_path(), initial_checkpoint);
    }
    if (!checkpoint_.output_vector.empty())
      job_.store_result(checkpoint_.output_status, checkpoint_.output_vector);
    records::Summary summary = records::summarise_trials(checkpoint_.ended_trials);
    if (!is_complete && !pause_reason_) {
      summary.trial_counts[records::TrialStatus::interrupted] = 1;
      summary.reason = "interrupted after trial " + std::to_string(checkpoint_.ended_trials.size());
    }
    if (pause_reason_) summary.reason = *pause_reason_;
    summary.warnings = job_.warnings;
    records::merge_warnings(summary.warnings, checkpoint_.warnings);
    if (const auto warning = records::find_missing_devices(summary, config_.summary))
      summary.warnings.push_back(*warning);
    if (const auto warning = records::find_excluded_devices(summary.participation))
      summary.warnings.push_back(*warning);
    summary.error = error_;
    summary.is_complete = is_complete;
    summary.wall_time_s = get_wall_time_s();
    io::write_file(run_directory_.get_path() / records::kSummaryFileName,
                   {records::format_run_summary(summary, config_.summary)});
    if (is_complete)
      std::filesystem::remove(run_directory_.get_path() / records::kCheckpointFileName);
    return summary;
  }

 private:
  struct PendingTrial {
    records::CsvRows rows;
    records::TrialTotals totals;
    records::TrialResult result;
    bool has_flushed_rows = false;  ///< Whether any of its rows are in the run directory
  };

  std::optional<int> claim_next_trial() {
    const std::scoped_lock lock(mutex_);
    if (is_stopping_ || started_trial_count_ == config_.trial_count) return std::nullopt;
    return ++started_trial_count_;
  }

  /// The constructor moves the checkpoint out of `job_`, which leaves the optional engaged.
  [[nodiscard]] bool is_resumable() const { return job_.initial_checkpoint.has_value(); }
  [[nodiscard]] int get_earliest_open_trial() const {
    return static_cast<int>(checkpoint_.ended_trials.size()) + 1;
  }
  [[nodiscard]] double get_wall_time_s() const {
    return previous_wall_time_s_ + get_seconds_since(start_time_);
  }

  void flush_rows(PendingTrial& trial) {
    run_directory_.append(std::exchange(trial.rows, {}));
    trial.has_flushed_rows = true;
  }

  /// Does nothing once a trial has paused, because the run resumes from that trial.
  void save_checkpoint(const records::TrialTotals& totals, std::string state) {
    if (!is_resumable() || pause_reason_) return;
    const auto start_time = HostClock::now();
    checkpoint_.table_sizes = run_directory_.sync_tables();
    checkpoint_.wall_time_s = get_wall_time_s();
    checkpoint_.totals = totals;
    checkpoint_.trainer_state = std::move(state);
    records::write_checkpoint(run_directory_.get_path(), checkpoint_);
    // Limits checkpoint writes to 2% of the wall time, for any model size and disk speed.
    checkpoint_deadline_ =
        make_deadline(std::max(config_.checkpoint_interval_s, 50 * get_seconds_since(start_time)));
  }

  void run_trial(int trial) {
    PendingTrial pending;
    if (trial == resumed_trial_) pending.totals = resumed_totals_;
    pending.has_flushed_rows = trial == resumed_trial_;
    records::Snapshot snapshot;
    std::optional<records::RoundRecord> last_record;
    auto last_snapshot_time = HostClock::now();
    const auto record_round = [&](const records::RoundRecord& record) {
      if (trial == 1) last_record = record;
      if (trial == 1 && get_seconds_since(last_snapshot_time) > 1) {
        snapshot.write(run_directory_.get_path(), record);
        last_snapshot_time = HostClock::now();
      }
      pending.rows.add_round(record, config_.should_record_devices);
      pending.totals.add_round(record, config_.summary.device_count);
      const std::scoped_lock lock(mutex_);
      if (trial == get_earliest_open_trial()) flush_rows(pending);
      on_round_(record);
      is_stopping_ = is_stopping_ || stop_.is_requested();
      return !is_stopping_;
    };
    const auto save_checkpoint_if_due = [&](bool is_forced,
                                            const std::function<std::string()>& serialize_state) {
      const std::scoped_lock lock(mutex_);
      if (trial != get_earliest_open_trial() ||
          (!is_forced && HostClock::now() < checkpoint_deadline_))
        return;
      flush_rows(pending);
      save_checkpoint(pending.totals, serialize_state());
    };
    TrialRun run{{trial, run_directory_.get_path(), trial == 1 ? &snapshot : nullptr, &stop_},
                 record_round,
                 trial == resumed_trial_ ? std::string_view(resumed_state_) : "",
                 checkpoint_.format};
    if (is_resumable()) run.save_checkpoint_if_due = save_checkpoint_if_due;
    try {
      pending.result = job_.run_trial(run);
    } catch (const std::exception&) {
      pending.result = convert_current_exception();
    }
    if (last_record) snapshot.write(run_directory_.get_path(), *last_record);

    const std::scoped_lock lock(mutex_);
    is_stopping_ = is_stopping_ || pending.result.is_paused;
    pending_trials_.emplace(trial, std::move(pending));
    if (trial != get_earliest_open_trial()) return;
    while (auto next = pending_trials_.extract(get_earliest_open_trial()))
      commit_trial(next.mapped());
    if (HostClock::now() >= checkpoint_deadline_) save_checkpoint({}, {});
  }

  /// Adds the earliest open trial, which has ended, to the checkpoint.
  void commit_trial(PendingTrial& trial) {
    records::TrialResult& result = trial.result;
    if (result.is_paused && !pause_reason_) {
      if (!trial.has_flushed_rows) save_checkpoint({}, {});
      pause_reason_ = result.reason;
      error_ = result.error;
    }
    const bool has_started = !trial.rows.rounds.empty() || !result.output_vector.empty();
    // In a simulation, later trials would repeat the same warnings with other values.
    if (checkpoint_.ended_trials.empty() || config_.is_real_time)
      records::merge_warnings(checkpoint_.warnings, result.warnings);
    if (has_started) flush_rows(trial);
    run_directory_.append_radio_status(get_earliest_open_trial(), result.radios);
    checkpoint_.ended_trials.push_back({std::move(trial.totals), result.status, result.reason});
    const bool is_first_finished = result.status == records::TrialStatus::finished &&
                                   checkpoint_.output_status != records::TrialStatus::finished;
    if (checkpoint_.ended_trials.size() == 1 || is_first_finished) {
      checkpoint_.output_status = result.status;
      checkpoint_.output_vector = std::move(result.output_vector);
    }
  }

  const TrialRunnerConfig& config_;
  const StopRequest& stop_;
  records::RunDirectory& run_directory_;
  const RoundCallback& on_round_;
  Job job_;
  std::mutex mutex_;

  records::Checkpoint checkpoint_;
  int started_trial_count_;
  int resumed_trial_;
  records::TrialTotals resumed_totals_;
  std::string resumed_state_;
  double previous_wall_time_s_;
  HostClock::time_point start_time_ = HostClock::now();
  HostClock::time_point checkpoint_deadline_;
  bool is_stopping_ = false;
  std::optional<std::string> pause_reason_;  ///< Of the first trial that paused
  std::exception_ptr error_;
  std::map<int, PendingTrial> pending_trials_;
};

}  // namespace

records::Summary run_trials(const TrialRunnerConfig& config, records::RunDirectory& run_directory,
                            Job job, const RoundCallback& on_round, const StopRequest& stop) {
  TrialRunner runner(config, run_directory, std::move(job), on_round, stop);
  parallel_for(config.is_real_time ? 1 : std::min(config.trial_count, get_thread_count()),
               kLongTaskCost, [&](std::size_t /*worker*/) { runner.run_worker(); });
  return std::move(runner).finish_run();
}

void require_finished(const records::Summary& summary, const records::RunDirectory& run_directory) {
  if (summary.get_status() == records::TrialStatus::finished) return;
  if (summary.error) std::rethrow_exception(summary.error);
  if (!exists(run_directory.get_path() / records::kCheckpointFileName))
    throw RunError(summary.reason);
  throw RunError(summary.reason + ". To resume, add --resume --out " +
                 run_directory.get_path().string());
}

}  // namespace airsum::experiment
