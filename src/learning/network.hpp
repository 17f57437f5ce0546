#pragma once

#include "learning/data_set.hpp"
#include "learning/task.hpp"

namespace airsum::learning {

/// A function from inputs to one score per class. It stores no model parameters and is thread-safe.
/// Inputs are row-major, one sample per row.
class NeuralNetwork {
 public:
  virtual ~NeuralNetwork() = default;

  /// See the methods of the same names in Task.
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual BatchNormLayout get_batch_norm_layout() const { return {}; }
  [[nodiscard]] virtual Buffer<float> make_initial_model(Seed seed) const = 0;

  /// Gradient of the mean cross-entropy. `seed` determines the dropout mask.
  virtual void compute_gradient(std::span<const float> model, std::span<const float> inputs,
                                std::span<const std::uint8_t> labels, Seed seed,
                                std::span<float> out) const = 0;
  virtual void compute_scores(std::span<const float> model, std::span<const float> inputs,
                              std::span<float> scores) const = 0;
};

struct NetworkSettings {
  TaskName name;
  std::vector<std::int64_t> shape;  ///< See DatasetSplit::shape
  std::int64_t class_count;
  double dropout;
  std::filesystem::path script;
  Processor processor;
};

/// Multi-class logistic regression. The model holds one row of weights for each class, then one
/// bias for each class.
std::unique_ptr<NeuralNetwork> make_softmax(std::size_t feature_count, std::size_t class_count);

float log_sum_exp(std::span<const float> scores);

}  // namespace airsum::learning
