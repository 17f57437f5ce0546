#include "experiment/array_aggregator.hpp"

#include "io/matrix.hpp"
#include "records/warnings.hpp"

namespace airsum::experiment {

ArrayAggregator::ArrayAggregator(const AggregatorConfig& config, const TrialContext& trial,
                                 int completed_round_count)
    : config_(config),
      metrics_(config.metrics, trial),
      gradients_(config.gradient_source, metrics_),
      link_(make_analog_link(config.link, trial, gradients_, metrics_)),
      executor_(*link_, metrics_),
      completed_round_count_(completed_round_count) {}

records::RoundRecord ArrayAggregator::run_round(std::span<Buffer<float>> rows,
                                                Buffer<float>& mean) {
  gradients_.supply_buffers(rows);
  // If a stop request ends the broadcast, no device is ready and the round is dropped.
  executor_.prepare_round(completed_round_count_ + 1, {});
  return executor_.execute_round(++completed_round_count_, std::nullopt, mean);
}

std::optional<records::RoundRecord> ArrayAggregator::aggregate_in_place(
    std::span<const RowView> rows, Buffer<float>& mean) {
  gradients_.supply_views(rows);
  executor_.prepare_round(completed_round_count_ + 1, {});
  if (!io::are_norms_in_range(metrics_.get_gradient_norms(), rows.front().size()))
    return std::nullopt;
  return executor_.execute_round(++completed_round_count_, std::nullopt, mean);
}

bool ArrayAggregator::is_transient_fade(const records::RoundRecord& record) const {
  return config_.has_block_fading && !record.failures.empty() &&
         protocol::get_failure_info(record.failures.back().cause).recovery.wait_for_new_fading;
}

records::TrialResult ArrayAggregator::aggregate_rows(const RowSource& source,
                                                     const RoundSink& sink) {
  for (int round_count = 1;; ++round_count) {
    records::TrialResult result;
    const records::RoundRecord record = run_round(source(), result.output_vector);
    const bool should_continue = sink(record);
    if (record.status == records::RoundStatus::applied) {
      if (const auto warning = records::find_biased_mean(record, config_.scheme_name))
        result.warnings.push_back(*warning);
      return result;
    }
    if (!is_transient_fade(record) || !should_continue || round_count == config_.max_round_count) {
      return {records::TrialStatus::failed,
              "the round was dropped: " + record.describe_last_failure(),
              {},
              {}};
    }
  }
}

}  // namespace airsum::experiment
