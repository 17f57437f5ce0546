#include "experiment/gradient_source.hpp"

#include <algorithm>

#include "core/threading/parallel.hpp"

namespace airsum::experiment {

void RemoteGradientObserver::end_aggregation(runtime::Network& network,
                                             const protocol::RoundResult& result) {
  if (!result.is_usable) return;
  const std::vector rows =
      make_row_views(result.senders | std::views::transform([&](DeviceId device_id) {
                       return network.get_measured_gradient(device_id);
                     }));
  if (std::ranges::none_of(rows, &RowView::empty)) ground_truth_.record_gradients(rows);
}

TrainedGradients::TrainedGradients(const GradientSourceConfig& config, const LocalTrainer& trainer,
                                   int trial, GroundTruthSink& ground_truth)
    : config_(config),
      trainer_(trainer),
      trial_(trial),
      ground_truth_(ground_truth),
      rows_(config.device_count),
      gradients_(config.device_count),
      device_copies_(config.is_in_band ? config.device_count : 0) {}

std::span<const RowView> TrainedGradients::collect_gradients(int round,
                                                             std::span<const float> model) {
  parallel_for(gradients_.size(), get_gradient_cost(), [&](std::size_t index) {
    trainer_.compute_gradient(DeviceId::from_index(index), trial_, round, model, gradients_[index]);
    rows_[index] = gradients_[index];
  });
  return rows_;
}

void TrainedGradients::load_gradient(DeviceId device_id, int round, std::span<const float> model,
                                     Buffer<float>& gradient) {
  trainer_.compute_gradient(device_id, trial_, round, model, gradient);
  const std::scoped_lock lock(mutex_);
  if (config_.is_in_band) {
    device_copies_[device_id.get_index()] = gradient;
  } else {
    rows_[device_id.get_index()] = gradient;
    round_ = round;
    model_ = model;
  }
}

void TrainedGradients::end_broadcast() {
  if (config_.is_in_band) {
    const std::scoped_lock lock(mutex_);
    gradients_.swap(device_copies_);
    // A device that missed the model has a stale gradient, or none.
    for (Buffer<float>& gradient : gradients_) gradient.resize(config_.value_count, 0);
    rows_.assign_range(gradients_);
  }
  ground_truth_.record_gradients(rows_);
}

void TrainedGradients::end_aggregation(runtime::Network& /*network*/,
                                       const protocol::RoundResult& result) {
  if (result.senders.empty() || result.senders.size() == rows_.size()) return;
  // The devices have whitened the viewed gradients in place. Exclusions are rare, so recomputing
  // costs less than a copy in every round.
  if (!config_.is_in_band) collect_gradients(round_, model_);
  ground_truth_.record_gradients(make_row_views(
      result.senders |
      std::views::transform([&](DeviceId device_id) { return rows_[device_id.get_index()]; })));
}

SuppliedGradients::SuppliedGradients(const GradientSourceConfig& config,
                                     GroundTruthSink& ground_truth)
    : ground_truth_(ground_truth), device_buffers_(config.device_count) {}

void SuppliedGradients::supply_buffers(std::span<Buffer<float>> buffers) {
  supplied_buffers_ = buffers;
  rows_.assign_range(buffers);
}

void SuppliedGradients::supply_views(std::span<const RowView> rows) {
  supplied_buffers_ = {};
  rows_.assign_range(rows);
}

std::span<const RowView> SuppliedGradients::collect_gradients(int /*round*/,
                                                              std::span<const float> /*model*/) {
  return rows_;
}

void SuppliedGradients::load_gradient(DeviceId device_id, int /*round*/,
                                      std::span<const float> /*model*/, Buffer<float>& gradient) {
  const std::scoped_lock lock(mutex_);
  gradient.swap(device_buffers_[device_id.get_index()]);
}

void SuppliedGradients::begin_broadcast() {
  ground_truth_.record_gradients(rows_);
  const std::scoped_lock lock(mutex_);
  std::ranges::swap_ranges(supplied_buffers_, device_buffers_);
}

void SuppliedGradients::end_aggregation(runtime::Network& network,
                                        const protocol::RoundResult& /*result*/) {
  for (std::size_t index = 0; index < supplied_buffers_.size(); ++index)
    network.reclaim_buffer(DeviceId::from_index(index), supplied_buffers_[index]);
}

}  // namespace airsum::experiment
