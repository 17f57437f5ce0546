#include "experiment/task_loader.hpp"

namespace airsum::experiment {
namespace {

/// K D_k / D for each device.
std::vector<float> compute_size_weights(const learning::Task& task, int device_count) {
  const std::vector device_ids = make_device_ids(device_count);
  double total_sample_count = 0;
  for (const DeviceId device_id : device_ids)
    total_sample_count += static_cast<double>(task.get_sample_count(device_id));
  std::vector<float> weights;
  weights.reserve(device_ids.size());
  for (const DeviceId device_id : device_ids) {
    weights.push_back(static_cast<float>(
        device_count * static_cast<double>(task.get_sample_count(device_id)) / total_sample_count));
  }
  return weights;
}

}  // namespace

std::unique_ptr<learning::Task> load_task(config::Settings& settings, std::optional<int> node_id) {
  auto task = learning::make_task(settings.task, settings.devices,
                                  settings.get_root_seed().derive_seed("data"), node_id);
  resolve_task_settings(settings, *task);
  return task;
}

void resolve_task_settings(config::Settings& settings, const learning::Task& task) {
  const bool is_adam = settings.optimizer.name == learning::OptimizerName::adam;
  settings.optimizer.rate =
      settings.optimizer.rate.value_or(is_adam ? 1e-3 : task.get_default_learning_rate());
  if (settings.task.weights == learning::Weighting::size)
    settings.power.device_weights = compute_size_weights(task, settings.devices);
}

}  // namespace airsum::experiment
