#include "control/virtual_queues.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace airsum::control {
namespace {

void push_bounded(std::vector<double>& values, double value, int max_size) {
  values.push_back(value);
  if (std::ssize(values) > max_size) values.erase(values.begin());
}

}  // namespace

double SetpointSchedule::get_value(int round) const {
  std::pair latest(0.0, initial_value);
  for (std::size_t i = 0; i + 1 < changes.size(); i += 2) {
    if (changes[i] <= round && changes[i] >= latest.first) latest = {changes[i], changes[i + 1]};
  }
  return latest.second;
}

void VirtualQueues::add_accuracy(int round, double accuracy) {
  push_bounded(samples_, accuracy, (settings_.window + 1) / 2);
  push_bounded(estimates_,
               std::reduce(samples_.begin(), samples_.end()) / static_cast<double>(samples_.size()),
               settings_.window + 1);
  const double slope = (estimates_.back() - estimates_.front()) / settings_.window;
  const double deficit = settings_.accuracy.get_value(round) - estimates_.back();
  // Equation (2). Clamp the accuracy deficit to prevent integrator windup in Q. Queue Y handles
  // larger deficits.
  constexpr double kMaxDeficit = 0.02;
  accuracy_queue =
      std::max(accuracy_queue + settings_.accuracy_step * std::min(deficit, kMaxDeficit), 0.0);
  // Equation (3), with the sign reversed: as printed, (4) would never schedule a device. At the
  // target, Y decays over one window, because the noisy estimate reaches the target before the
  // model does.
  slope_queue += deficit > 0 ? settings_.slope_step * (settings_.slope - slope)
                             : -slope_queue / settings_.window;
}

// Equation (1), with a step proportional to Z. The steady-state Z scales with the power, by a
// factor of 100 within a run, so no fixed step suits the whole range.
void VirtualQueues::add_latency(int round, double latency_s) {
  const double excess = latency_s / settings_.latency_s.get_value(round) - 1;
  latency_queue = std::clamp(latency_queue * std::exp(settings_.latency_step * excess), 1e-9, 1e9);
}

}  // namespace airsum::control
