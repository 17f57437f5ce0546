// Where the gradients of a round come from, and how they reach the metrics without crossing a link.
#pragma once

#include <mutex>

#include "experiment/ground_truth.hpp"
#include "experiment/local_trainer.hpp"
#include "runtime/network.hpp"

namespace airsum::experiment {

/// Follows the phases of a round on a radio link, and records the gradients in a GroundTruthSink.
class GradientObserver {
 public:
  virtual ~GradientObserver() = default;

  virtual void begin_broadcast() {}
  virtual void end_broadcast() {}
  virtual void end_aggregation(runtime::Network& /*network*/,
                               const protocol::RoundResult& /*result*/) {}
};

/// Observes devices in other processes, which send copies only if backhaul.measure is true.
class RemoteGradientObserver final : public GradientObserver {
 public:
  explicit RemoteGradientObserver(GroundTruthSink& ground_truth) : ground_truth_(ground_truth) {}

  void end_aggregation(runtime::Network& network, const protocol::RoundResult& result) override;

 private:
  GroundTruthSink& ground_truth_;
};

/// The gradients of devices that are all in this process.
class GradientSource : public GradientObserver {
 public:
  /// For an analytic link: one row per device, valid until the next round.
  virtual std::span<const RowView> collect_gradients(int round, std::span<const float> model) = 0;

  /// For a radio link: the runtime::GradientCallback of its network.
  virtual void load_gradient(DeviceId device_id, int round, std::span<const float> model,
                             Buffer<float>& gradient) = 0;

  /// The number of values that the server broadcasts in each round.
  [[nodiscard]] virtual std::size_t get_model_size() const { return 0; }
  /// The cost of one `load_gradient`, in the unit of parallel_for.
  [[nodiscard]] virtual std::size_t get_gradient_cost() const { return 0; }
};

struct GradientSourceConfig {
  std::size_t device_count;
  std::size_t value_count;
  /// Whether devices receive the model by radio. They then load their gradients asynchronously,
  /// or not at all if they miss the broadcast.
  bool is_in_band;
};

/// Gradients that the devices compute from the model.
class TrainedGradients final : public GradientSource {
 public:
  TrainedGradients(const GradientSourceConfig& config, const LocalTrainer& trainer, int trial,
                   GroundTruthSink& ground_truth);

  std::span<const RowView> collect_gradients(int round, std::span<const float> model) override;
  void load_gradient(DeviceId device_id, int round, std::span<const float> model,
                     Buffer<float>& gradient) override;
  void end_broadcast() override;
  void end_aggregation(runtime::Network& network, const protocol::RoundResult& result) override;

  [[nodiscard]] std::size_t get_model_size() const override { return config_.value_count; }
  [[nodiscard]] std::size_t get_gradient_cost() const override {
    return trainer_.get_gradient_cost();
  }

 private:
  GradientSourceConfig config_;
  const LocalTrainer& trainer_;
  int trial_;
  GroundTruthSink& ground_truth_;
  std::vector<RowView> rows_;  ///< Into `gradients_` or, out of band, into the network's buffers
  std::vector<Buffer<float>> gradients_;
  std::mutex mutex_;                          ///< Guards the members below
  std::vector<Buffer<float>> device_copies_;  ///< In band, where a device consumes its gradient
  int round_ = 0;
  std::span<const float> model_;  ///< Out of band: the server's model, valid until the round ends
};

/// Rows that the caller supplies before each round. They must be finite.
class SuppliedGradients final : public GradientSource {
 public:
  SuppliedGradients(const GradientSourceConfig& config, GroundTruthSink& ground_truth);

  /// A radio link consumes `buffers`, and leaves buffers of arbitrary size and content.
  void supply_buffers(std::span<Buffer<float>> buffers);
  /// Only for an analytic link.
  void supply_views(std::span<const RowView> rows);

  std::span<const RowView> collect_gradients(int round, std::span<const float> model) override;
  void load_gradient(DeviceId device_id, int round, std::span<const float> model,
                     Buffer<float>& gradient) override;
  void begin_broadcast() override;
  void end_aggregation(runtime::Network& network, const protocol::RoundResult& result) override;

 private:
  GroundTruthSink& ground_truth_;
  std::vector<RowView> rows_;
  std::span<Buffer<float>> supplied_buffers_;
  std::mutex mutex_;  ///< Guards `device_buffers_`
  std::vector<Buffer<float>> device_buffers_;
};

}  // namespace airsum::experiment
