#include "experiment/local_trainer.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/vectors.hpp"

namespace airsum::experiment {

LocalTrainer::LocalTrainer(LocalTrainingConfig config, const learning::Task& task,
                           const StopRequest& stop)
    : config_(std::move(config)), task_(task), stop_(stop) {}

void LocalTrainer::run_local_steps(DeviceId device_id, std::span<const float> model, int batch_size,
                                   Seed seed, Buffer<float>& gradient_sum) const {
  const std::size_t parameter_count = model.size() - task_.get_batch_norm_layout().size();
  Buffer<float> local_model(model.begin(), model.end());
  Buffer<float> gradient = gradient_sum;
  for (int step = 1; step < config_.local_step_count; ++step) {
    stop_.throw_if_expired();
    add_scaled(std::span(local_model).first(parameter_count), gradient,
               -static_cast<float>(config_.learning_rate));
    task_.compute_gradient(device_id, local_model, batch_size,
                           seed.derive_seed("local").derive_seed(step), gradient);
    add_scaled(gradient_sum, gradient, 1);
  }
  scale_values(std::span(gradient_sum).subspan(parameter_count),
               1.0F / static_cast<float>(config_.local_step_count));
}

void LocalTrainer::compute_gradient(DeviceId device_id, int trial, int round,
                                    std::span<const float> model, Buffer<float>& gradient,
                                    std::optional<int> batch_size) const {
  gradient.resize(task_.size());
  const Seed seed =
      config_.batch_seed.derive_seed(trial).derive_seed(round).derive_seed(device_id.get_index());
  const int sample_count = batch_size.value_or(config_.batch_size);
  try {
    stop_.throw_if_expired();
    task_.compute_gradient(device_id, model, sample_count, seed, gradient);
    if (config_.local_step_count > 1)
      run_local_steps(device_id, model, sample_count, seed, gradient);
  } catch (const Interrupted&) {
    throw;
  } catch (const RunError& error) {
    throw RunError(fmt::format("device {} cannot compute its gradient in round {}: {}",
                               device_id.get_number(), round, error.what()));
  }
  if (config_.device_weights.empty()) return;
  const float weight = config_.device_weights.at(device_id.get_index());
  if (weight != 1) scale_values(gradient, weight);
}

}  // namespace airsum::experiment
