#pragma once

#include <atomic>
#include <exception>

namespace airsum {

/// Passes the first exception of any worker thread to the thread that polls for it.
class ExceptionLatch {
 public:
  /// Calls `function` and stores its exception, if it is the first.
  void run_and_capture(const auto& function) noexcept {
    try {
      function();
    } catch (...) {
      if (is_claimed_.exchange(true)) return;
      exception_ = std::current_exception();
      is_set_ = true;
    }
  }

  void rethrow_if_set() const {
    if (is_set_) std::rethrow_exception(exception_);
  }

 private:
  std::atomic<bool> is_claimed_ = false;
  std::atomic<bool> is_set_ = false;
  std::exception_ptr exception_;
};

}  // namespace airsum
