#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/binary_archive.hpp"
#include "learning/batch_norm_layout.hpp"

namespace airsum::learning {

enum class OptimizerName : std::uint8_t { sgd, adam };

struct OptimizerSettings {
  OptimizerName name = OptimizerName::sgd;
  std::optional<double> rate{};  ///< Eta. When unset, the task's default for SGD and 0.001 for Adam
  double momentum = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

/// The server's model and its update. It keeps the model in double precision, so that the small
/// late steps of a decaying rate are not rounded away.
class Optimizer {
 public:
  Optimizer(const OptimizerSettings& settings, std::span<const float> model,
            BatchNormLayout batch_norm = {});

  void step(std::span<const float> gradient, double rate);

  [[nodiscard]] std::span<const float> get_model() const { return model_; }

  friend void serialize(Archive& archive, Optimizer& optimizer);

 private:
  void update_batch_norm_statistics(std::span<const float> changes);

  OptimizerSettings settings_;
  std::vector<float> model_;
  std::vector<double> master_model_;
  std::vector<double> first_moment_;
  std::vector<double> second_moment_;
  std::int64_t step_count_ = 0;
};

}  // namespace airsum::learning
