#pragma once

#include "core/host_clock.hpp"
#include "records/round_record.hpp"

namespace airsum::cli {

/// Prints a run's progress on standard error: a bar every 100 ms on a terminal, and otherwise a
/// line every 5 s.
class ProgressBar {
 public:
  /// `completed_round_count` is the number of rounds completed before the run was resumed.
  ProgressBar(int trial_count, int rounds_per_trial, std::int64_t completed_round_count);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void operator()(const records::RoundRecord& record);
  void add_rounds(std::int64_t round_count);

 private:
  void print_progress(HostClock::time_point now);

  int rounds_per_trial_;
  std::int64_t total_round_count_;
  std::int64_t resumed_round_count_;
  std::int64_t completed_round_count_;
  std::string metric_text_;
  bool is_terminal_;
  HostClock::time_point start_time_ = HostClock::now();
  HostClock::time_point last_print_time_ = start_time_;
};

}  // namespace airsum::cli
