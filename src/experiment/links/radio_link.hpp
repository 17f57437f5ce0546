#pragma once

#include <memory>

#include "experiment/gradient_source.hpp"
#include "experiment/links/round_reporter.hpp"
#include "runtime/network.hpp"

namespace airsum::experiment {

/// The analog uplink on IQ samples. `network` determines whether the nodes are in one process or
/// several, and whether control is in band or out of band.
class RadioLink final : public Link {
 public:
  RadioLink(const ReporterConfig& config, const TrialContext& trial,
            std::unique_ptr<runtime::Network> network, GradientObserver& observer);

  bool broadcast_model(int round, std::span<const float> model) override;
  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override {
    return network_->find_non_finite_devices();
  }
  LinkReport aggregate_gradients(int round, Buffer<float>& mean) override;

  void serialize_state(Archive& archive) override { network_->serialize_state(archive); }
  [[nodiscard]] std::vector<hw::RadioStatus> get_radio_statuses() const override {
    return network_->get_radio_statuses();
  }
  [[nodiscard]] std::vector<Warning> get_warnings() const override {
    return network_->get_warnings();
  }

 private:
  int trial_;
  GradientObserver& observer_;
  std::unique_ptr<runtime::Network> network_;
  RoundReporter reporter_;
};

}  // namespace airsum::experiment
