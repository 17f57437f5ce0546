#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include "cli/console.hpp"

namespace airsum::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kClearLine = "\r\033[K";

}  // namespace

ProgressBar::ProgressBar(int trial_count, int rounds_per_trial, std::int64_t completed_round_count)
    : rounds_per_trial_(rounds_per_trial),
      total_round_count_(std::int64_t{trial_count} * rounds_per_trial),
      resumed_round_count_(completed_round_count),
      completed_round_count_(completed_round_count),
      is_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (is_terminal_) std::fputs(kClearLine, stderr);
}

void ProgressBar::operator()(const records::RoundRecord& record) {
  if (record.accuracy) metric_text_ = fmt::format("  accuracy {:.1f}%", 100 * *record.accuracy);
  if (record.gap) metric_text_ = fmt::format("  gap {:.1e}", *record.gap);
  add_rounds(record.status == records::RoundStatus::diverged ? rounds_per_trial_ - record.round + 1
                                                             : 1);
}

void ProgressBar::add_rounds(std::int64_t round_count) {
  completed_round_count_ += round_count;
  if (const auto now = HostClock::now(); now - last_print_time_ >= (is_terminal_ ? 100ms : 5000ms))
    print_progress(now);
}

void ProgressBar::print_progress(HostClock::time_point now) {
  constexpr int kWidth = 24;
  last_print_time_ = now;
  const double completed_fraction = std::min(
      1.0, static_cast<double>(completed_round_count_) / static_cast<double>(total_round_count_));
  const auto remaining_s = std::llround(
      std::chrono::duration<double>(now - start_time_).count() *
      static_cast<double>(std::max<std::int64_t>(total_round_count_ - completed_round_count_, 0)) /
      static_cast<double>(completed_round_count_ - resumed_round_count_));
  print_message("{}[{:<{}}] {}/{}  {}:{:02} left{}{}", is_terminal_ ? kClearLine : "",
                std::string(static_cast<std::size_t>(completed_fraction * kWidth), '#'), kWidth,
                completed_round_count_, total_round_count_, remaining_s / 60, remaining_s % 60,
                metric_text_, is_terminal_ ? "" : "\n");
}

}  // namespace airsum::cli
