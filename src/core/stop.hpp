#pragma once

#include <atomic>

#include "core/error.hpp"
#include "core/host_clock.hpp"

namespace airsum {

/// Thrown to abort work in progress when the grace period of a stop request expires.
class Interrupted : public RunError {
 public:
  Interrupted() : RunError("interrupted") {}
};

/// A user's request to stop. Its methods are thread-safe and async-signal-safe, except the one that
/// throws.
class StopRequest {
 public:
  /// A round that ends within this time after the request is completed.
  static constexpr double kRoundGraceS = 0.5;
  /// An evaluation has a longer grace period, because it decides whether the latest model is
  /// stored.
  static constexpr double kEvaluationGraceS = 2;

  /// Only the first call has an effect.
  void request();
  [[nodiscard]] bool is_requested() const { return time_.load() != kNotRequested; }
  [[nodiscard]] bool is_older_than(double age_s) const {
    return is_requested() && get_seconds_since(time_) > age_s;
  }
  void throw_if_expired(double grace_s = kRoundGraceS) const {
    if (is_older_than(grace_s)) throw Interrupted();
  }

 private:
  static constexpr auto kNotRequested = HostClock::time_point::max();
  std::atomic<HostClock::time_point> time_ = kNotRequested;
};

/// Makes SIGINT, SIGTERM and SIGHUP set the process's stop request. A further signal terminates the
/// process, unless it follows within a second: GNU `timeout` sends each signal twice.
void catch_stop_signals();

const StopRequest& get_process_stop_request();
inline bool is_stop_requested() { return get_process_stop_request().is_requested(); }

}  // namespace airsum
