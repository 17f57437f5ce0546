#include "core/threading/parallel.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include <atomic>
#include "core/threading/thread_limit.hpp"
#include "core/units.hpp"

namespace airsum {

struct ThreadPool::Arena {
  /// The limit is process-wide, so a pool never lowers it below the default.
  explicit Arena(int count)
      : limit(tbb::global_control::max_allowed_parallelism,
              std::max(count, tbb::info::default_concurrency())),
        arena(count) {}

  tbb::global_control limit;
  tbb::task_arena arena;
};

ThreadPool::ThreadPool(int max_threads)
    : arena_(std::make_unique<Arena>(max_threads > 0 ? max_threads
                                                     : tbb::info::default_concurrency())) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(const std::function<void()>& function) { arena_->arena.execute(function); }

int get_thread_count() { return tbb::this_task_arena::max_concurrency(); }

void parallel_for(std::size_t count, std::size_t cost,
                  const std::function<void(std::size_t)>& body) {
  constexpr std::size_t kMinParallelCost = 50'000;
  if (count < 2 || count * cost < kMinParallelCost || get_thread_count() == 1) {
    for (std::size_t i = 0; i < count; ++i) body(i);
    return;
  }
  // With more than one worker, oneTBB starts workers from workers, where a failure would abort.
  static std::atomic<int> checked_count = 2;
  if (const int required_count = get_thread_count(); required_count > checked_count) {
    require_threads(required_count - 1, "parallel computation");
    checked_count = required_count;
  }
  // Isolation prevents a thread that waits here from stealing a whole trial from an outer loop.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(0UZ, count, body); });
}

void parallel_for_chunks(std::size_t count, std::size_t chunk_size, std::size_t cost_per_element,
                         const std::function<void(std::size_t, std::size_t)>& body) {
  parallel_for(ceil_div(count, chunk_size), chunk_size * cost_per_element, [&](std::size_t index) {
    body(index * chunk_size, std::min(chunk_size, count - index * chunk_size));
  });
}

}  // namespace airsum
