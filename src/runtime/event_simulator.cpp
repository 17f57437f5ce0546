#include "runtime/event_simulator.hpp"

#include <algorithm>

#include "core/threading/parallel.hpp"

namespace airsum::runtime {

void EventSimulator::run_until(Tick tick) {
  constexpr std::size_t kStepCost = 10'000;
  if (tasks_.empty()) return;
  event_ticks_.resize(tasks_.size());
  for (;;) {
    std::ranges::transform(tasks_, event_ticks_.begin(),
                           [](const SimulatedTask& task) { return task.get_next_event_tick(); });
    const Tick earliest_tick = std::ranges::min(event_ticks_);
    if (earliest_tick > tick) return;
    ready_tasks_.clear();
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      if (event_ticks_[i] <= std::min(tick, earliest_tick + lead_ticks_ / 2))
        ready_tasks_.push_back(&tasks_[i]);
    }
    parallel_for(ready_tasks_.size(), kStepCost,
                 [&](std::size_t i) { ready_tasks_[i]->run_step(); });
  }
}

}  // namespace airsum::runtime
