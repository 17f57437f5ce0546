#include "experiment/links/analog_link_factory.hpp"

#include "experiment/links/analytic_link.hpp"
#include "experiment/links/radio_link.hpp"
#include "runtime/in_process_network.hpp"

namespace airsum::experiment {
namespace {

std::unique_ptr<Link> make_in_process_radio_link(const RadioLinkConfig& config,
                                                 const TrialContext& trial,
                                                 GradientSource& source) {
  runtime::NetworkConfig network_config = config.network;
  network_config.gradient_cost = source.get_gradient_cost();
  std::unique_ptr network = runtime::open_in_process_network(
      network_config, config.value_count, source.get_model_size(), *trial.stop,
      [&source](DeviceId device_id, int /*trial*/, int round, std::span<const float> model,
                Buffer<float>& gradient) {
        source.load_gradient(device_id, round, model, gradient);
      });
  return std::make_unique<RadioLink>(config.reporter, trial, std::move(network), source);
}

}  // namespace

std::unique_ptr<Link> make_analog_link(const AnalogLinkConfig& config, const TrialContext& trial,
                                       GradientSource& source, GroundTruthSink& ground_truth) {
  if (const auto* radio_config = std::get_if<RadioLinkConfig>(&config))
    return make_in_process_radio_link(*radio_config, trial, source);
  if (const auto* model_config = std::get_if<ModelLinkConfig>(&config))
    return make_model_link(*model_config, trial, source, ground_truth);
  return std::make_unique<ErrorFreeLink>(source, ground_truth);
}

}  // namespace airsum::experiment
