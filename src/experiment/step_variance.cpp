#include "experiment/step_variance.hpp"

#include <cmath>

namespace airsum::experiment {

void StepVarianceEstimator::set_model(std::span<const float> model) {
  task_.compute_full_gradient(model, full_gradient_);
}

void StepVarianceEstimator::set_gradients(std::span<const RowView> rows) {
  squared_distances_.clear();
  for (const RowView row : rows)
    squared_distances_.push_back(compute_squared_distance(row, full_gradient_));
}

records::OptionalMetric StepVarianceEstimator::estimate_variance(const records::RoundRecord& record,
                                                                 bool is_exact) const {
  if (!record.learning_rate || !(is_exact || (record.gamma && config_.is_noise_known)))
    return std::nullopt;
  const auto sender_count = static_cast<double>(record.devices.size());
  double batch_variance = 0;
  for (std::size_t index = 0; const records::DeviceRecord& sender : record.devices) {
    batch_variance +=
        std::pow(sender.weight.value_or(1 / sender_count), 2) * squared_distances_[index++];
  }
  const double variance = *record.learning_rate * *record.learning_rate * batch_variance;
  if (!record.gamma) return variance;
  const double noise_energy = static_cast<double>(task_.size()) * config_.noise_w / 2;
  return variance +
         std::pow(config_.learning_rate / sender_count, 2) * noise_energy / *record.gamma;
}

}  // namespace airsum::experiment
