#include "experiment/round_metrics.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/units.hpp"

namespace airsum::experiment {
namespace {

/// The squared error due to receiver noise alone, with no fading. The sender with the largest ratio
/// of squared norm to mean SNR sets the level.
double compute_noise_limit(const KnownLinkBudget& link_budget, std::span<const double> norms,
                           std::span<const records::DeviceRecord> senders) {
  double max_ratio = 0;
  for (const auto [norm, sender] : std::views::zip(norms, senders)) {
    max_ratio =
        std::max(max_ratio, norm * norm / link_budget.mean_snrs[sender.device_id.get_index()]);
  }
  return max_ratio / ((link_budget.is_iq_mapping ? 1 : 2) * std::pow(senders.size(), 2));
}

}  // namespace

RoundMetrics::RoundMetrics(MetricsConfig config, const TrialContext& trial,
                           std::optional<StepVarianceEstimator> step_variance)
    : config_(std::move(config)),
      trial_(trial.number),
      snapshot_(trial.snapshot),
      step_variance_(std::move(step_variance)) {}

void RoundMetrics::begin_round(std::span<const float> model) {
  ground_truth_ = nullptr;
  if (step_variance_) step_variance_->set_model(model);
}

void RoundMetrics::record_gradients(std::span<const RowView> rows) {
  computed_statistics_.compute_from(rows);
  record_statistics(rows, computed_statistics_);
}

void RoundMetrics::record_statistics(std::span<const RowView> rows,
                                     const GradientStatistics& statistics) {
  ground_truth_ = &statistics;
  if (step_variance_) step_variance_->set_gradients(rows);
}

std::span<const double> RoundMetrics::get_gradient_norms() const {
  if (ground_truth_ == nullptr) return {};
  return ground_truth_->norms;
}

records::RoundRecord RoundMetrics::make_record(int round, const LinkReport& report,
                                               records::OptionalMetric learning_rate,
                                               std::span<const float> mean) {
  records::RoundRecord record;
  static_cast<records::LinkMetrics&>(record) = report;
  record.trial = trial_;
  record.round = round;
  record.scheduler = report.scheduler;
  add_senders(report, record);
  if (!report.is_usable) {
    record.status = records::RoundStatus::dropped;
    return record;
  }

  const double rate_factor = control::compute_rate_factor(config_.power, round);
  if (learning_rate) {
    record.learning_rate = *learning_rate * rate_factor;
    record.effective_rate = *learning_rate * rate_factor * report.total_weight;
  }
  // All-zero gradients determine no level, so there are no powers and no scaling to record.
  const bool are_gradients_zero =
      ground_truth_ != nullptr && std::ranges::max(ground_truth_->norms) == 0;
  if (report.level && !are_gradients_zero)
    record.gamma = std::pow(*report.level / rate_factor, 2);  // (42)
  add_sender_measurements(report, !are_gradients_zero, mean.size(), record.devices);
  if (ground_truth_ == nullptr) return record;

  add_errors(report, mean, record);
  if (step_variance_)
    record.step_variance = step_variance_->estimate_variance(record, report.is_exact);
  if (snapshot_ != nullptr) snapshot_->sample_entries(ground_truth_->mean, mean);
  return record;
}

void RoundMetrics::add_senders(const LinkReport& report, records::RoundRecord& record) const {
  const std::span norms = get_gradient_norms();
  record.devices.resize(report.senders.empty() ? norms.size() : report.senders.size());
  for (std::size_t index = 0; index < record.devices.size(); ++index) {
    records::DeviceRecord& sender = record.devices[index];
    sender.device_id = report.senders.empty() ? DeviceId::from_index(index) : report.senders[index];
    if (!norms.empty()) sender.gradient_norm = norms[index];
  }
}

void RoundMetrics::add_sender_measurements(const LinkReport& report, bool should_record_powers,
                                           std::size_t value_count,
                                           std::span<records::DeviceRecord> senders) const {
  for (const auto [sender, channel] : std::views::zip(senders, report.channels)) {
    const auto [gain, amplitude] = channel;
    sender.gain = gain;
    if (const auto& link_budget = config_.link_budget) {
      sender.snr = gain * gain * link_budget->peak_to_noise_ratio *
                   link_budget->tx_power_offsets[sender.device_id.get_index()];
    }
    if (!should_record_powers || !report.level) continue;
    const double power = std::pow(amplitude / gain, 2);
    sender.power = power;
    sender.weight = amplitude / (*report.level * static_cast<double>(report.channels.size()));
    if (const records::OptionalMetric norm = sender.gradient_norm)
      sender.transmit_w = power * *norm * *norm / static_cast<double>(value_count);
  }
  for (const auto [sender, measurement] : std::views::zip(senders, report.uplink_measurements)) {
    if (!sender.snr) sender.snr = measurement.snr;
    sender.phase_deg = radians_to_degrees(measurement.phase_rad);
  }
  for (const auto [sender, resources] : std::views::zip(senders, report.resources)) {
    sender.transmit_w = resources.transmit_w;
    sender.allocation = resources.allocation;
  }
}

void RoundMetrics::add_errors(const LinkReport& report, std::span<const float> mean,
                              records::RoundRecord& record) const {
  const double exact_energy = compute_squared_norm(ground_truth_->mean);
  record.nmse_db = records::convert_to_finite_db(
      compute_squared_distance(mean, ground_truth_->mean) / exact_energy);
  if (!report.level || !config_.link_budget) return;
  record.noise_limit_db = records::convert_to_finite_db(
      compute_noise_limit(*config_.link_budget, ground_truth_->norms, record.devices) /
      exact_energy);
}

}  // namespace airsum::experiment
