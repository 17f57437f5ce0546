#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace airsum {

/// Limits parallel_for to `max_threads` threads inside run(). 0 means one thread per core.
class ThreadPool {
 public:
  explicit ThreadPool(int max_threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  void run(const std::function<void()>& function);

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

inline void run_with_threads(int max_threads, const std::function<void()>& function) {
  ThreadPool(max_threads).run(function);
}

/// The number of threads that parallel_for may use in the calling context.
int get_thread_count();

/// A `cost` that always exceeds the threshold for parallel execution.
inline constexpr std::size_t kLongTaskCost = 1'000'000;

/// Calls `body` for each index in [0, count). `cost` is the approximate number of values that one
/// call accesses. If count * cost is too small to amortise a thread wake-up, the loop runs
/// serially.
void parallel_for(std::size_t count, std::size_t cost,
                  const std::function<void(std::size_t)>& body);

/// Calls `body(first, size)` on consecutive chunks of [0, count). The chunk boundaries do not
/// depend on the thread count, so floating-point results do not either.
void parallel_for_chunks(std::size_t count, std::size_t chunk_size, std::size_t cost_per_element,
                         const std::function<void(std::size_t, std::size_t)>& body);

}  // namespace airsum
