#pragma once

#include <functional>

#include "core/units.hpp"

namespace airsum::runtime {

/// Converts `tick` from the clock of one node to that of another. Only the simulator has this
/// ground truth; it orders events by it and passes it to no node.
using TickConverter = std::function<Tick(int from_node_id, int to_node_id, Tick tick)>;

}  // namespace airsum::runtime
