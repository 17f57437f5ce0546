#pragma once

#include <functional>
#include <memory>
#include <string>

#include "experiment/links/analog_link_factory.hpp"
#include "experiment/round_executor.hpp"

namespace airsum::experiment {

struct AggregatorConfig {
  GradientSourceConfig gradient_source;
  AnalogLinkConfig link;
  MetricsConfig metrics;
  std::string scheme_name;  ///< The value of power.scheme, for warnings
  bool has_block_fading;    ///< Whether each round has an independent fading realisation
  int max_round_count;      ///< For one call of `aggregate_rows`
};

/// Returns the rows to average. A round consumes them, so each call must refill them.
using RowSource = std::function<std::vector<Buffer<float>>&()>;

/// Averages rows that the caller supplies, one per device, in consecutive rounds of a trial.
class ArrayAggregator {
 public:
  /// The first round has the number `completed_round_count` + 1.
  ArrayAggregator(const AggregatorConfig& config, const TrialContext& trial,
                  int completed_round_count = 0);

  /// Runs one round, which consumes `rows`. They must be finite.
  records::RoundRecord run_round(std::span<Buffer<float>> rows, Buffer<float>& mean);

  /// Runs a round, and another after each that is dropped in a deep fade, as training would.
  records::TrialResult aggregate_rows(const RowSource& source, const RoundSink& sink);

  /// Runs a round without copying `rows`; only on a link with no IQ samples. Returns nothing, and
  /// runs no round, unless the norms prove that all values are in range.
  std::optional<records::RoundRecord> aggregate_in_place(std::span<const RowView> rows,
                                                         Buffer<float>& mean);

  [[nodiscard]] std::vector<hw::RadioStatus> get_radio_statuses() const {
    return link_->get_radio_statuses();
  }

 private:
  [[nodiscard]] bool is_transient_fade(const records::RoundRecord& record) const;

  AggregatorConfig config_;
  RoundMetrics metrics_;
  SuppliedGradients gradients_;
  std::unique_ptr<Link> link_;
  RoundExecutor executor_;
  int completed_round_count_;
};

}  // namespace airsum::experiment
