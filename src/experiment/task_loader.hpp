#pragma once

#include <memory>
#include <optional>

#include "config/settings.hpp"
#include "learning/task.hpp"

namespace airsum::experiment {

/// Loads the task, or the part of it that `node_id` needs, and calls resolve_task_settings.
std::unique_ptr<learning::Task> load_task(config::Settings& settings,
                                          std::optional<int> node_id = std::nullopt);

/// Resolves the settings that depend on the task's data: the learning rate and the device weights.
void resolve_task_settings(config::Settings& settings, const learning::Task& task);

}  // namespace airsum::experiment
