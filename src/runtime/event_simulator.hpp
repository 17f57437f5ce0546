#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "hw/radio.hpp"

namespace airsum::runtime {

/// Discrete-event loop that runs devices on simulated time. Before each server capture, the tasks
/// run up to its last tick in time order. Steps less than one lead time apart cannot receive each
/// other's bursts, so they run in parallel and the result does not depend on the thread count.
class EventSimulator final : public hw::RadioDecorator {
 public:
  static constexpr Tick kNever = std::numeric_limits<Tick>::max();

  struct SimulatedTask {
    std::function<Tick()> get_next_event_tick;  ///< On the server's clock
    std::function<void()> run_step;
  };

  /// The server uses the simulator in place of `server_radio`.
  EventSimulator(hw::Radio& server_radio, Tick lead_ticks)
      : RadioDecorator(server_radio), lead_ticks_(lead_ticks) {}

  void add_task(SimulatedTask task) { tasks_.push_back(std::move(task)); }
  void run_until(Tick tick);

  hw::FaultEvent capture_ports(Tick start, hw::PortBuffers ports) override {
    run_until(start + std::ssize(ports.front()));
    return RadioDecorator::capture_ports(start, ports);
  }

 private:
  Tick lead_ticks_;
  std::vector<SimulatedTask> tasks_;
  std::vector<Tick> event_ticks_;
  std::vector<SimulatedTask*> ready_tasks_;
};

}  // namespace airsum::runtime
