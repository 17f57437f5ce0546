#include "core/threading/thread_priority.hpp"

namespace airsum {

ScopedThreadPriority::ScopedThreadPriority(bool is_enabled, ThreadPriority priority) {
  if (!is_enabled) return;
  previous_policy_ = sched_getscheduler(0);
  sched_getparam(0, &previous_parameters_);
  const sched_param parameters{static_cast<int>(priority)};
  // Worker threads created in this scope must not inherit the priority. Only root can clear
  // SCHED_RESET_ON_FORK, so the destructor leaves it set.
  const int policy = priority == ThreadPriority::none ? SCHED_OTHER : SCHED_FIFO;
  is_granted_ = sched_setscheduler(0, policy | SCHED_RESET_ON_FORK, &parameters) == 0;
}

ScopedThreadPriority::~ScopedThreadPriority() {
  if (is_granted_)
    sched_setscheduler(0, previous_policy_ | SCHED_RESET_ON_FORK, &previous_parameters_);
}

bool pin_thread(int core_index, int pinned_thread_count) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0 ||
      CPU_COUNT(&cores) < pinned_thread_count + 2) {
    return false;
  }
  int core = CPU_SETSIZE;
  for (int visited_count = 0; visited_count <= core_index;
       visited_count += CPU_ISSET(core, &cores) ? 1 : 0)
    --core;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  return sched_setaffinity(0, sizeof cores, &cores) == 0;
}

}  // namespace airsum
