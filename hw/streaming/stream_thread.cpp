#include "hw/streaming/stream_thread.hpp"

#include "core/threading/thread_priority.hpp"

namespace airsum::hw {

StreamThread::StreamThread(const RadioSessionConfig& config, std::optional<int> core_index,
                           std::function<void()> step, std::function<void()> on_stop) {
  std::promise<Scheduling> started;
  std::promise<void> finished;
  std::future<Scheduling> scheduling = started.get_future();
  finished_ = finished.get_future();
  thread_ = std::jthread([use_realtime_priority = config.use_realtime_priority,
                          pinned_thread_count = 2 * config.total_node_count, core_index,
                          step = std::move(step), on_stop = std::move(on_stop),
                          started = std::move(started),
                          finished = std::move(finished)](const std::stop_token& stop) mutable {
    const ScopedThreadPriority priority(use_realtime_priority, ThreadPriority::streaming);
    started.set_value({priority.is_granted(), use_realtime_priority && core_index &&
                                                  pin_thread(*core_index, pinned_thread_count)});
    while (!stop.stop_requested()) step();
    on_stop();
    finished.set_value();
  });
  scheduling_ = scheduling.get();
}

StreamThread::~StreamThread() {
  thread_.request_stop();
  if (finished_.wait_for(std::chrono::seconds(1)) == std::future_status::timeout) thread_.detach();
}

}  // namespace airsum::hw
