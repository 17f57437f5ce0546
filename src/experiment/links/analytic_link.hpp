#pragma once

#include "experiment/gradient_source.hpp"
#include "experiment/links/link.hpp"

namespace airsum::experiment {

/// A link that evaluates equations instead of transmitting IQ samples. It is itself the emulated
/// channel, so it computes the exact sum of its inputs, and shares that pass with the metrics.
class AnalyticLink : public Link {
 public:
  AnalyticLink(GradientSource& source, GroundTruthSink& ground_truth)
      : source_(source), ground_truth_(ground_truth) {}

  bool broadcast_model(int round, std::span<const float> model) final;
  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const final;

 protected:
  [[nodiscard]] std::span<const RowView> get_rows() const { return rows_; }
  [[nodiscard]] const GradientStatistics& get_statistics() const { return statistics_; }

 private:
  GradientSource& source_;
  GroundTruthSink& ground_truth_;
  std::span<const RowView> rows_;
  GradientStatistics statistics_;
};

/// Delivers the exact mean at no cost (power.scheme = "ideal").
class ErrorFreeLink final : public AnalyticLink {
 public:
  using AnalyticLink::AnalyticLink;

  LinkReport aggregate_gradients(int round, Buffer<float>& mean) override;
};

}  // namespace airsum::experiment
