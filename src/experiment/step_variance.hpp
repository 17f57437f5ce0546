#pragma once

#include "core/vectors.hpp"
#include "learning/task.hpp"
#include "records/round_record.hpp"

namespace airsum::experiment {

struct StepVarianceConfig {
  double learning_rate;  ///< Before the rate schedule is applied
  double noise_w;        ///< At the receiver, per complex dimension
  bool is_noise_known;   ///< False on real radios
};

/// Estimates the variance of an SGD step, for Theorem 1, from each round's own mini-batches. `task`
/// must have a curvature, and the data of all devices.
class StepVarianceEstimator {
 public:
  StepVarianceEstimator(const StepVarianceConfig& config, const learning::Task& task)
      : config_(config), task_(task) {}

  void set_model(std::span<const float> model);
  /// `rows` are the gradients of the senders.
  void set_gradients(std::span<const RowView> rows);

  /// Empty if `record` has no step, or if the link's error is neither zero (`is_exact`) nor known.
  [[nodiscard]] records::OptionalMetric estimate_variance(const records::RoundRecord& record,
                                                          bool is_exact) const;

 private:
  StepVarianceConfig config_;
  const learning::Task& task_;
  Buffer<float> full_gradient_;
  std::vector<double> squared_distances_;  ///< Of each sender's gradient from `full_gradient_`
};

}  // namespace airsum::experiment
