#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/device_id.hpp"
#include "learning/task.hpp"

namespace airsum::experiment {

struct LocalTrainingConfig {
  int batch_size;
  int local_step_count;
  double learning_rate;  ///< Of the local steps
  Seed batch_seed;
  /// The factor by which each device scales its gradient, so that the unweighted mean over all
  /// devices equals the weighted mean. Empty if all are 1.
  std::vector<float> device_weights;
};

/// Computes a device's gradient. The result depends only on the seed, trial, round and device, not
/// on the process that computes it.
class LocalTrainer {
 public:
  LocalTrainer(LocalTrainingConfig config, const learning::Task& task,
               const StopRequest& stop = get_process_stop_request());

  /// Thread-safe. With task.local_steps > 1, `gradient` is the sum over the local steps, so that
  /// the server's step is FedAvg. `batch_size` overrides the configured one.
  void compute_gradient(DeviceId device_id, int trial, int round, std::span<const float> model,
                        Buffer<float>& gradient,
                        std::optional<int> batch_size = std::nullopt) const;

  /// The cost of one `compute_gradient`, in the unit of parallel_for.
  [[nodiscard]] std::size_t get_gradient_cost() const { return task_.size() * config_.batch_size; }

 private:
  void run_local_steps(DeviceId device_id, std::span<const float> model, int batch_size, Seed seed,
                       Buffer<float>& gradient_sum) const;

  LocalTrainingConfig config_;
  const learning::Task& task_;
  const StopRequest& stop_;
};

}  // namespace airsum::experiment
