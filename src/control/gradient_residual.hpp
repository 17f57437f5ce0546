#pragma once

#include "control/scheme.hpp"
#include "core/binary_archive.hpp"
#include "core/vectors.hpp"

namespace airsum::control {

/// With GCADS, a device that did not transmit adds half of that round's gradient to the next one.
class GradientResidual {
 public:
  explicit GradientResidual(Scheme scheme) : is_enabled_(is_used_by(scheme)) {}

  static bool is_used_by(Scheme scheme) { return scheme == Scheme::gcads; }

  bool was_silent = false;  ///< In the previous round

  void apply(Buffer<float>& gradient) {
    if (!is_enabled_) return;
    current_gradient_ = gradient;
    if (was_silent && previous_gradient_.size() == gradient.size())
      add_scaled(gradient, previous_gradient_, 0.5);
    previous_gradient_.swap(current_gradient_);
  }

  friend void serialize(Archive& archive, GradientResidual& residual) {
    archive(residual.was_silent, residual.previous_gradient_);
  }

 private:
  bool is_enabled_;
  Buffer<float> previous_gradient_;
  Buffer<float> current_gradient_;
};

}  // namespace airsum::control
