#pragma once

#include <atomic>
#include <semaphore>

#include "core/host_clock.hpp"

namespace airsum {

/// Wakes the single thread that waits on a lock-free queue or counter. notify_one takes no lock.
class EventNotifier {
 public:
  void notify_one() {
    if (!is_pending_.exchange(true)) semaphore_.release();
  }

  /// Waits until `predicate()` is true. Returns false if `timeout_s` elapses first.
  template <class Predicate>
  bool wait_for(double timeout_s, const Predicate& predicate) {
    // The semaphore is used only to block, because even a failed try_acquire spins and yields.
    if (predicate()) return true;
    const auto deadline = make_deadline(timeout_s);
    while (HostClock::now() < deadline) {
      // The exchange makes visible what was published by notifications that did not release.
      if (semaphore_.try_acquire_until(deadline)) is_pending_.exchange(false);
      if (predicate()) return true;
    }
    return false;
  }

 private:
  std::atomic<bool> is_pending_ = false;  ///< Keeps the count of `semaphore_` at 0 or 1
  std::binary_semaphore semaphore_{0};
};

}  // namespace airsum
