#pragma once

#include "learning/data_set.hpp"
#include "learning/task.hpp"

namespace airsum::learning {

/// A classification task with the network that `settings` names and a cross-entropy loss.
std::unique_ptr<Task> make_classifier(DataSet data, const TaskSettings& settings, int device_count,
                                      Seed seed);

/// Loads the data set that `settings` names. See make_task for `node_id`.
std::unique_ptr<Task> load_classifier(const TaskSettings& settings, int device_count, Seed seed,
                                      std::optional<int> node_id);

}  // namespace airsum::learning
