#pragma once

#include "control/scheme.hpp"
#include "experiment/ground_truth.hpp"
#include "experiment/links/link.hpp"
#include "experiment/step_variance.hpp"
#include "experiment/trial_context.hpp"

namespace airsum::experiment {

/// The link budget of an emulated channel. Real radios have no known one.
struct KnownLinkBudget {
  double peak_to_noise_ratio;            ///< Nominal peak transmit power over receiver noise power
  std::vector<double> tx_power_offsets;  ///< Each device's peak power over the nominal one
  std::vector<double> mean_snrs;         ///< Each device's fading-averaged SNR at peak power
  bool is_iq_mapping;
};

struct MetricsConfig {
  control::PowerSettings power;  ///< For the learning-rate schedule
  std::optional<KnownLinkBudget> link_budget;
};

/// Builds each round's record. This is the only class that compares a round with the exact mean,
/// and the comparison goes only into the record and the snapshot.
class RoundMetrics final : public GroundTruthSink {
 public:
  RoundMetrics(MetricsConfig config, const TrialContext& trial,
               std::optional<StepVarianceEstimator> step_variance = std::nullopt);

  /// Discards the previous round's ground truth.
  void begin_round(std::span<const float> model);

  void record_gradients(std::span<const RowView> rows) override;
  void record_statistics(std::span<const RowView> rows,
                         const GradientStatistics& statistics) override;

  /// Empty until gradients have been recorded in this round.
  [[nodiscard]] std::span<const double> get_gradient_norms() const;

  /// `learning_rate` is empty if the round updates no model. `mean` is read only if `report` is
  /// usable.
  records::RoundRecord make_record(int round, const LinkReport& report,
                                   records::OptionalMetric learning_rate,
                                   std::span<const float> mean);

 private:
  void add_senders(const LinkReport& report, records::RoundRecord& record) const;
  void add_sender_measurements(const LinkReport& report, bool should_record_powers,
                               std::size_t value_count,
                               std::span<records::DeviceRecord> senders) const;
  void add_errors(const LinkReport& report, std::span<const float> mean,
                  records::RoundRecord& record) const;

  MetricsConfig config_;
  int trial_;
  records::Snapshot* snapshot_;
  std::optional<StepVarianceEstimator> step_variance_;
  GradientStatistics computed_statistics_;
  const GradientStatistics* ground_truth_ = nullptr;  ///< Null if this round has none
};

}  // namespace airsum::experiment
