#include "learning/task.hpp"

#include "learning/classifier.hpp"
#include "learning/regression.hpp"

namespace airsum::learning {

std::unique_ptr<Task> make_task(const TaskSettings& settings, int device_count, Seed seed,
                                std::optional<int> node_id) {
  if (settings.name == TaskName::regression) return make_regression(settings, device_count, seed);
  return load_classifier(settings, device_count, seed, node_id);
}

}  // namespace airsum::learning
