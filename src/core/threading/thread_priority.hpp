#pragma once

#include <sched.h>

#include <cstdint>

namespace airsum {

/// SCHED_FIFO priorities. Streaming preempts processing, so that samples flow during a round.
enum class ThreadPriority : std::uint8_t { none = 0, processing = 10, streaming = 12 };

/// Sets the calling thread's priority for the lifetime of the object, if `is_enabled` and the
/// system permits it. ThreadPriority::none disables real-time scheduling.
class ScopedThreadPriority {
 public:
  ScopedThreadPriority(bool is_enabled, ThreadPriority priority);
  ScopedThreadPriority(const ScopedThreadPriority&) = delete;
  ScopedThreadPriority& operator=(const ScopedThreadPriority&) = delete;
  ~ScopedThreadPriority();

  [[nodiscard]] bool is_granted() const { return is_granted_; }

 private:
  int previous_policy_ = SCHED_OTHER;
  sched_param previous_parameters_{};
  bool is_granted_ = false;
};

/// Pins the calling thread to core `core_index`, counted down from the highest in its affinity
/// mask. Returns false unless the mask has at least `pinned_thread_count` + 2 cores.
bool pin_thread(int core_index, int pinned_thread_count);

}  // namespace airsum
