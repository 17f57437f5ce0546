#pragma once

#include "control/resource_scheduler.hpp"
#include "core/binary_archive.hpp"

// The poster's three virtual queues, which convert the setpoints into each round's Lyapunov
// weights.

namespace airsum::control {

/// A piecewise-constant setpoint.
struct SetpointSchedule {
  double initial_value;
  std::vector<double> changes{};  ///< Flattened pairs of (first round, value)

  [[nodiscard]] double get_value(int round) const;
};

struct QueueSettings {
  SetpointSchedule latency_s{0.05};
  SetpointSchedule accuracy{0.8};
  double slope = 1e-3;      ///< Alpha: required accuracy gain per round below the target
  int window = 20;          ///< Kappa
  double power_weight = 1;  ///< V
  double latency_step = 1;
  double accuracy_step = 0.03;
  double slope_step = 30;
};

class VirtualQueues {
 public:
  explicit VirtualQueues(QueueSettings settings) : settings_(std::move(settings)) {}

  /// `accuracy` is that of the round's initial model, on a new sample.
  void add_accuracy(int round, double accuracy);
  void add_latency(int round, double latency_s);

  [[nodiscard]] LyapunovWeights get_weights() const {
    return {latency_queue / settings_.power_weight,
            (accuracy_queue + slope_queue) / settings_.power_weight};
  }
  /// The mean accuracy over the last half window.
  [[nodiscard]] double get_accuracy_estimate() const { return estimates_.back(); }

  /// Z, Q and Y in the poster.
  double latency_queue = 1;
  double accuracy_queue = 0;
  double slope_queue = 0;

  friend void serialize(Archive& archive, VirtualQueues& queues) {
    archive(queues.latency_queue, queues.accuracy_queue, queues.slope_queue, queues.samples_,
            queues.estimates_);
  }

 private:
  QueueSettings settings_;
  std::vector<double> samples_;
  std::vector<double> estimates_;
};

}  // namespace airsum::control
