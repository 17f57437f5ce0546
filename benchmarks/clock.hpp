#pragma once

#include <ctime>

namespace airsum::benchmarks {

/// The CPU time of the calling thread.
inline double get_thread_cpu_seconds() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace airsum::benchmarks
