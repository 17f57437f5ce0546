#pragma once

#include <functional>

#include "core/threading/thread_priority.hpp"
#include "protocol/device_endpoint.hpp"

namespace airsum::runtime {

/// Runs a device on a real-time radio, on the calling thread, until the server ends the run or
/// `should_stop()`. `is_realtime` requests real-time scheduling.
inline void run_device_loop(protocol::DeviceEndpoint& endpoint, bool is_realtime,
                            const std::function<bool()>& should_stop) {
  const ScopedThreadPriority priority(is_realtime, ThreadPriority::processing);
  while (!endpoint.is_shut_down() && !should_stop()) endpoint.run_step();
}

}  // namespace airsum::runtime
