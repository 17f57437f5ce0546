#pragma once

#include <functional>
#include <future>
#include <optional>
#include <thread>

#include "hw/radio_session.hpp"

namespace airsum::hw {

/// Calls `step` in a loop until it is destroyed, then `on_stop`. If the driver hangs, the thread is
/// detached, so both callbacks must own everything that they use.
class StreamThread {
 public:
  /// With real-time priority enabled, the thread is pinned to `core_index` if that is set.
  StreamThread(
      const RadioSessionConfig& config, std::optional<int> core_index, std::function<void()> step,
      std::function<void()> on_stop = [] {});
  StreamThread(const StreamThread&) = delete;
  StreamThread& operator=(const StreamThread&) = delete;
  ~StreamThread();

  void request_stop() { thread_.request_stop(); }

  [[nodiscard]] bool has_realtime_priority() const { return scheduling_.has_realtime_priority; }
  [[nodiscard]] bool is_pinned() const { return scheduling_.is_pinned; }

 private:
  struct Scheduling {
    bool has_realtime_priority = false;
    bool is_pinned = false;
  };

  Scheduling scheduling_;
  std::future<void> finished_;
  std::jthread thread_;
};

}  // namespace airsum::hw
