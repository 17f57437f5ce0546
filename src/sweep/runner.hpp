#pragma once

#include "learning/task.hpp"
#include "sweep/cluster.hpp"
#include "sweep/grid.hpp"
#include "sweep/journal.hpp"

namespace airsum::sweep {

/// Runs the trials of a grid. A trial depends only on its point and trial number. Points with equal
/// seeds use the same data, batches, fading and noise.
class SweepRunner {
 public:
  /// Loads each data set of the grid once, so that invalid data is rejected before any trial runs.
  explicit SweepRunner(const Grid& grid);

  /// Returns the preprocessing warnings of the tabular data sets.
  [[nodiscard]] const std::vector<Warning>& get_warnings() const { return warnings_; }
  /// Returns one CRC-32 of all data and model files, for comparison between ranks.
  [[nodiscard]] std::uint32_t compute_data_checksum() const;
  /// Throws InputError if the journal's trials used different data. Returns false if any trial has
  /// no checksums.
  [[nodiscard]] bool verify_data(const Journal& journal) const;

  /// Runs the trials that are not in `journal`. Calls `on_progress`, never concurrently, with the
  /// number of newly ended trials. In a cluster, only rank 0 has a journal. Returns early on a stop
  /// request.
  void run_pending_trials(Journal* journal, Cluster* cluster,
                          const std::function<void(std::size_t)>& on_progress);

 private:
  std::shared_ptr<const learning::Task> get_task(const Point& point);
  /// Calls `on_record` from any thread with the journal record of each trial that ends.
  void run_trials(std::span<const std::uint64_t> trial_indices,
                  const std::function<void(const std::string&)>& on_record);
  std::optional<TrialTrace> run_trial(std::size_t trial_index);

  const Grid& grid_;
  std::map<std::string, ChecksumMap> checksums_;  ///< Keyed by the settings that select the data
  std::vector<Warning> warnings_;
  std::mutex mutex_;
  const Point* task_point_ = nullptr;
  std::string task_key_;
  std::shared_ptr<const learning::Task> task_;
};

}  // namespace airsum::sweep
