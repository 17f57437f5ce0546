#include "experiment/links/radio_link.hpp"

namespace airsum::experiment {

RadioLink::RadioLink(const ReporterConfig& config, const TrialContext& trial,
                     std::unique_ptr<runtime::Network> network, GradientObserver& observer)
    : trial_(trial.number),
      observer_(observer),
      network_(std::move(network)),
      reporter_(config, trial, *network_) {}

bool RadioLink::broadcast_model(int round, std::span<const float> model) {
  observer_.begin_broadcast();
  if (!network_->broadcast_model(trial_, round, model)) return false;
  observer_.end_broadcast();
  return true;
}

LinkReport RadioLink::aggregate_gradients(int round, Buffer<float>& mean) {
  reporter_.begin_round(round);
  const protocol::RoundResult result = network_->aggregate_gradients(round, mean);
  observer_.end_aggregation(*network_, result);
  return reporter_.make_report(result, mean);
}

}  // namespace airsum::experiment
