#pragma once

#include <cstddef>

namespace airsum::learning {

/// Layout of the BatchNorm running statistics at the end of the model vector: all means, then all
/// variances. They bypass the optimiser. At their indices a gradient holds kScale * (batch -
/// running) for a mean and kScale * log(batch / running) for a variance, so that noise cannot make
/// a variance negative.
struct BatchNormLayout {
  /// Small enough not to dominate the transmit power, and large enough to exceed the noise.
  static constexpr double kScale = 0.02;
  static constexpr double kMomentum = 0.1;

  std::size_t channel_count = 0;

  [[nodiscard]] std::size_t size() const { return 2 * channel_count; }
};

}  // namespace airsum::learning
