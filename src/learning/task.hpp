#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "control/theory.hpp"
#include "core/buffer.hpp"
#include "core/device_id.hpp"
#include "core/random.hpp"
#include "core/stop.hpp"
#include "learning/batch_norm_layout.hpp"
#include "learning/data_info.hpp"
#include "learning/partition.hpp"
#include "learning/table/table_settings.hpp"

namespace airsum::learning {

enum class TaskName : std::uint8_t { regression, softmax, cnn, resnet18, torchscript };
enum class Weighting : std::uint8_t { size, equal };
enum class Processor : std::uint8_t { cpu, cuda };

/// Unset fields take the task's default.
struct TaskSettings {
  TaskName name = TaskName::regression;
  std::optional<std::filesystem::path> data;
  TableSettings table;
  std::optional<std::filesystem::path> model;
  Processor processor = Processor::cpu;
  std::optional<int> batch;
  int local_steps = 1;
  Weighting weights = Weighting::size;
  std::optional<int> evaluate_every;
  std::optional<PartitionKind> partition;
  double dirichlet_alpha = 0.5;
  std::optional<double> dropout;
  std::optional<double> weight_decay;
  int samples = 40'000;
  int features = 10;

  [[nodiscard]] bool is_classification() const { return name != TaskName::regression; }
  [[nodiscard]] std::filesystem::path get_data_path() const {
    return data.value_or("/usr/share/datasets/fashion-mnist");
  }
  [[nodiscard]] int get_batch_size() const {
    return batch.value_or(is_classification() ? 64 : 100);
  }
  [[nodiscard]] int get_evaluation_period() const {
    return evaluate_every.value_or(is_classification() ? 10 : 1);
  }
  [[nodiscard]] PartitionKind get_partition_kind() const {
    return partition.value_or(is_classification() ? PartitionKind::dirichlet
                                                  : PartitionKind::skewed);
  }
};

struct Evaluation {
  double loss = 0;
  std::optional<double> gap;       ///< The loss minus its minimum, if known
  std::optional<double> accuracy;  ///< On the test set, from 0 to 1
};

/// A model, and data partitioned among the devices. The methods are thread-safe.
class Task {
 public:
  explicit Task(DataInfo data_info) : data_info_(std::move(data_info)) {}
  virtual ~Task() = default;

  [[nodiscard]] const DataInfo& get_data_info() const { return data_info_; }

  /// M, the number of parameters and statistics.
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual BatchNormLayout get_batch_norm_layout() const { return {}; }
  [[nodiscard]] virtual std::size_t get_sample_count(DeviceId device_id) const = 0;
  [[nodiscard]] virtual double get_default_learning_rate() const = 0;

  /// The initial model of every trial.
  [[nodiscard]] virtual Buffer<float> make_initial_model() const {
    return Buffer<float>(size(), 0);
  }
  [[nodiscard]] const Evaluation& get_initial_evaluation(const StopRequest& stop) const {
    const std::scoped_lock lock(mutex_);
    if (!initial_evaluation_) initial_evaluation_ = evaluate(make_initial_model(), stop);
    return *initial_evaluation_;
  }

  /// The mean gradient over a batch that `seed` draws, with replacement, from the device's data.
  virtual void compute_gradient(DeviceId device_id, std::span<const float> model,
                                std::size_t batch_size, Seed seed, std::span<float> out) const = 0;

  /// Throws Interrupted if `stop` expires during the evaluation.
  [[nodiscard]] virtual Evaluation evaluate(std::span<const float> model,
                                            const StopRequest& stop) const = 0;

  /// A classifier's accuracy on `count` test samples drawn with `seed`.
  [[nodiscard]] virtual double estimate_accuracy(std::span<const float> /*model*/,
                                                 std::size_t /*count*/, Seed /*seed*/) const {
    return 0;
  }

  /// A task that returns a curvature also implements compute_full_gradient.
  [[nodiscard]] virtual std::optional<control::Curvature> get_curvature() const {
    return std::nullopt;
  }
  virtual void compute_full_gradient(std::span<const float> /*model*/,
                                     Buffer<float>& /*out*/) const {}

 private:
  DataInfo data_info_;
  mutable std::mutex mutex_;
  mutable std::optional<Evaluation> initial_evaluation_;
};

/// If `node_id` is set, only that node's images are loaded: the server (node 0) can only evaluate,
/// and a device can compute only its local gradient. Tables and synthetic data are always loaded in
/// full.
std::unique_ptr<Task> make_task(const TaskSettings& settings, int device_count, Seed seed,
                                std::optional<int> node_id = std::nullopt);

}  // namespace airsum::learning
