#pragma once

#include "learning/task.hpp"

namespace airsum::learning {

/// The linear regression of the CDA paper's Section V-B. Device k holds x = k N(0, I) with labels
/// (1, 2, ...) x + 0.1 N(0, 1), and the loss is (w x - label)^2 + 5e-6 |w|^2. The printed loss has
/// a factor of 1/2, but only this one gives the paper's L and delta. The default rate is 1 / L.
/// With task.data it fits that table instead, with a bias as the last parameter.
std::unique_ptr<Task> make_regression(const TaskSettings& settings, int device_count, Seed seed);

}  // namespace airsum::learning
