#pragma once

#include "core/stop.hpp"
#include "runtime/in_process_network.hpp"
#include "runtime/testbed_config.hpp"

namespace airsum::config {
struct Settings;
}

namespace airsum::runtime {

struct NetworkConfig {
  TestbedConfig testbed;
  /// Unset for an out-of-band backhaul. Its model size is set when the network is opened.
  std::optional<protocol::InBandConfig> in_band;
  /// The number of values that one gradient computation accesses, as in parallel_for().
  std::size_t gradient_cost = 0;
};

/// For a trial whose nodes are all in this process.
NetworkConfig make_network_config(const config::Settings& settings, int trial);

/// Opens the radios of all nodes, for gradients of `value_count` values. With `model_size` 0 the
/// gradients are given arrays: the model is empty, and a round requires all devices.
std::unique_ptr<InProcessNetwork> open_in_process_network(const NetworkConfig& config,
                                                          std::size_t value_count,
                                                          std::size_t model_size,
                                                          const StopRequest& stop,
                                                          GradientCallback compute_gradient);

}  // namespace airsum::runtime
