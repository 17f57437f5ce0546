#pragma once

#include <algorithm>
#include <chrono>

namespace airsum {

using HostClock = std::chrono::steady_clock;

inline double get_seconds_since(HostClock::time_point start_time) {
  return std::chrono::duration<double>(HostClock::now() - start_time).count();
}

/// `timeout_s` may be infinite.
inline HostClock::time_point make_deadline(double timeout_s,
                                           HostClock::time_point start_time = HostClock::now()) {
  const std::chrono::duration<double> timeout(std::min(timeout_s, 1e9));
  return start_time + std::chrono::ceil<HostClock::duration>(timeout);
}

}  // namespace airsum
