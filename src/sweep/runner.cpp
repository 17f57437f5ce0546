#include "sweep/runner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <ranges>

#include "core/error.hpp"
#include "core/host_clock.hpp"
#include "core/stop.hpp"
#include "core/threading/parallel.hpp"
#include "records/warnings.hpp"

namespace airsum::sweep {

SweepRunner::SweepRunner(const Grid& grid) : grid_(grid) {
  for (const Point& point : grid.points) {
    const std::string key = point.make_data_key();
    if (checksums_.contains(key)) continue;
    const std::shared_ptr task = get_task(point);
    checksums_[key] = task->get_data_info().checksums;
    records::merge_warnings(warnings_, records::describe_table_changes(task->get_data_info()));
  }
}

std::uint32_t SweepRunner::compute_data_checksum() const {
  return compute_crc32(fmt::format("{}", checksums_ | std::views::values));
}

bool SweepRunner::verify_data(const Journal& journal) const {
  bool is_verified = true;
  for (const Point& point : grid_.points) {
    const ChecksumMap& actual = checksums_.at(point.make_data_key());
    for (std::size_t trial = point.first_trial;
         !actual.empty() && trial < point.first_trial + point.get_trial_count(); ++trial) {
      if (!journal.has_trial(trial)) continue;
      const std::optional expected = journal.read_trial(trial).checksums;
      is_verified = is_verified && expected;
      if (!expected) continue;
      if (const auto mismatch = find_checksum_mismatch(*expected, actual))
        throw InputError("cannot resume the sweep: " + *mismatch);
      break;  // The point's later trials were verified against the same data
    }
  }
  return is_verified;
}

std::shared_ptr<const learning::Task> SweepRunner::get_task(const Point& point) {
  const std::scoped_lock lock(mutex_);
  if (&point == task_point_) return task_;
  const std::string key = point.make_task_key();
  if (key != task_key_) task_ = point.load_task();
  task_key_ = key;
  task_point_ = &point;
  return task_;
}

std::optional<TrialTrace> SweepRunner::run_trial(std::size_t trial_index) {
  const Point& point = grid_.find_point(trial_index);
  const std::shared_ptr task = get_task(point);

  const ChecksumMap& checksums = task->get_data_info().checksums;
  if (const auto mismatch =
          find_checksum_mismatch(checksums_.at(point.make_data_key()), checksums)) {
    throw RunError("a file changed during the sweep: " + *mismatch);
  }
  TrialTrace trace;
  trace.checksums = checksums;
  trace.trial_index = trial_index;
  const learning::Evaluation& initial_evaluation =
      task->get_initial_evaluation(get_process_stop_request());
  trace.is_accuracy = initial_evaluation.accuracy.has_value();
  trace.initial_score = initial_evaluation.accuracy.value_or(initial_evaluation.gap.value_or(0));
  if (const auto curvature = task->get_curvature()) {
    trace.smoothness = curvature->smoothness;
    trace.convexity = curvature->convexity;
  }
  experiment::TrialRun trial_run;
  trial_run.trial.number = static_cast<int>(trial_index - point.first_trial) + 1;
  trial_run.record_round = [&](const records::RoundRecord& record) {
    trace.add_round(record);
    return !is_stop_requested();
  };
  const records::TrialResult result = point.run_trial(*task, trial_run);
  if (result.status == records::TrialStatus::interrupted) return std::nullopt;
  if (result.error) std::rethrow_exception(result.error);
  if (result.is_paused) throw RunError(result.reason);
  trace.status = result.status;
  trace.reason = result.reason;
  return trace;
}

void SweepRunner::run_trials(std::span<const std::uint64_t> trial_indices,
                             const std::function<void(const std::string&)>& on_record) {
  // Threads take trials in order, so that they share the cached task.
  std::atomic<std::size_t> next_index = 0;
  parallel_for(grid_.uses_hardware_driver()
                   ? 1
                   : std::min<std::size_t>(get_thread_count(), trial_indices.size()),
               kLongTaskCost, [&](std::size_t /*worker*/) {
                 try {
                   for (std::size_t i = next_index++;
                        i < trial_indices.size() && !is_stop_requested(); i = next_index++) {
                     if (auto trace = run_trial(trial_indices[i]))
                       on_record(Journal::encode_record(*trace));
                   }
                 } catch (const Interrupted&) {
                   return;
                 } catch (...) {
                   next_index = trial_indices.size();
                   throw;
                 }
               });
}

void SweepRunner::run_pending_trials(Journal* journal, Cluster* cluster,
                                     const std::function<void(std::size_t)>& on_progress) {
  std::vector<std::uint64_t> pending_trials;
  for (std::size_t trial = 0; journal != nullptr && trial < grid_.get_trial_count(); ++trial) {
    if (!journal->has_trial(trial)) pending_trials.push_back(trial);
  }
  std::mutex mutex;
  if (cluster == nullptr) {
    run_trials(pending_trials, [&](const std::string& record) {
      const std::scoped_lock lock(mutex);
      if (journal != nullptr) journal->append(record);
      on_progress(1);
    });
    return;
  }

  // Rank 0 distributes the trials in batches, whose size doubles until a batch takes 1 s.
  for (std::size_t dispatched_count = 0, trials_per_rank = get_thread_count();;) {
    const auto start = HostClock::now();
    const std::size_t count = is_stop_requested()
                                  ? 0
                                  : std::min(trials_per_rank * cluster->get_size(),
                                             pending_trials.size() - dispatched_count);
    const std::string bytes = cluster->broadcast(std::string(io::as_byte_view<std::uint64_t>(
        std::span(pending_trials).subspan(dispatched_count, count))));
    if (bytes.empty()) return;
    std::vector<std::uint64_t> assigned_trials;
    for (std::size_t offset = cluster->get_rank() * sizeof(std::uint64_t); offset < bytes.size();
         offset += cluster->get_size() * sizeof(std::uint64_t)) {
      std::memcpy(&assigned_trials.emplace_back(), &bytes[offset], sizeof(std::uint64_t));
    }
    std::string encoded_records;
    run_trials(assigned_trials, [&](const std::string& record) {
      const std::scoped_lock lock(mutex);
      encoded_records += record;
    });
    encoded_records = cluster->gather(encoded_records);
    if (journal != nullptr) journal->append(encoded_records);
    on_progress(count);
    dispatched_count += count;
    if (get_seconds_since(start) < 1) trials_per_rank *= 2;
  }
}

}  // namespace airsum::sweep
