#include "runtime/network_config.hpp"

#include "config/settings.hpp"
#include "runtime/testbed.hpp"

namespace airsum::runtime {

NetworkConfig make_network_config(const config::Settings& settings, int trial) {
  // A gradient takes no simulated time, so this timeout has to cover only lost polls.
  constexpr double kSimulatedTimeoutS = 0.1;
  NetworkConfig config{make_testbed_config(settings, trial), std::nullopt};
  if (!settings.uses_in_band_downlink()) return config;
  const config::BackhaulSettings& backhaul = settings.backhaul;
  const bool is_real_time = settings.uses_hardware_driver();
  // All devices run from the start, so there is no join timeout.
  config.in_band = protocol::InBandConfig{
      .cell = {.device_count = settings.devices},
      .min_device_count = backhaul.min_devices,
      .timeouts = {.first_gradient_s = is_real_time ? backhaul.wait_s : kSimulatedTimeoutS,
                   .inactivity_s = is_real_time ? backhaul.timeout_s : kSimulatedTimeoutS},
      .is_interruptible = is_real_time};
  return config;
}

std::unique_ptr<InProcessNetwork> open_in_process_network(const NetworkConfig& config,
                                                          std::size_t value_count,
                                                          std::size_t model_size,
                                                          const StopRequest& stop,
                                                          GradientCallback compute_gradient) {
  std::optional<protocol::InBandConfig> in_band = config.in_band;
  if (in_band) {
    in_band->cell.model_size = model_size;
    if (model_size == 0) in_band->min_device_count = in_band->cell.device_count;
  }
  auto testbed = std::make_unique<Testbed>(Testbed::open_all_nodes(config.testbed));
  protocol::ProtocolSettings settings = testbed->make_protocol_settings(value_count, stop);
  if (model_size == 0) settings.min_sender_count.reset();
  return std::make_unique<InProcessNetwork>(settings, std::move(testbed), in_band,
                                            std::move(compute_gradient), config.gradient_cost);
}

}  // namespace airsum::runtime
