#pragma once

#include "experiment/links/link.hpp"
#include "experiment/round_metrics.hpp"

namespace airsum::experiment {

/// Executes the rounds of one trial on any link, on one host or several.
class RoundExecutor {
 public:
  /// `device_weights` are as in LocalTrainingConfig.
  RoundExecutor(Link& link, RoundMetrics& metrics, std::vector<float> device_weights = {})
      : link_(link), metrics_(metrics), device_weights_(std::move(device_weights)) {}

  /// Makes the devices compute their gradients of `model`. Returns false if a stop was requested.
  bool prepare_round(int round, std::span<const float> model);

  /// Aggregates the gradients. `mean` is valid only if the record's status is `applied`. If a
  /// device reports a non-finite gradient, no device transmits and the status is `diverged`.
  /// `learning_rate` is empty if the round updates no model.
  records::RoundRecord execute_round(int round, records::OptionalMetric learning_rate,
                                     Buffer<float>& mean);

  [[nodiscard]] Link& get_link() const { return link_; }

 private:
  /// The device weights have mean 1 over all devices. This rescales `mean` so that they have mean 1
  /// over the senders.
  void renormalize_weights(std::span<const records::DeviceRecord> senders,
                           std::span<float> mean) const;

  Link& link_;
  RoundMetrics& metrics_;
  std::vector<float> device_weights_;
};

}  // namespace airsum::experiment
