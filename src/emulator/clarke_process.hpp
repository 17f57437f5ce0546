#pragma once

#include <array>
#include <complex>

#include "core/random.hpp"

namespace airsum::emulator {

// Clarke's model of one path: 32 equal-power rays with uniform arrival angles. Its mean power is 1
// and its autocorrelation is J0(doppler_rad), where doppler_rad is 2 pi f t.

/// Evaluates every ray.
std::complex<double> compute_clarke_gain(Seed seed, double doppler_rad);

/// The Taylor polynomial of compute_clarke_gain, whose evaluation needs no trigonometric function.
class ClarkePolynomial {
 public:
  ClarkePolynomial(Seed seed, double center_rad);

  /// The gain at center_rad + offset_rad. The error is below -120 dB for |offset_rad| <= 0.5.
  [[nodiscard]] std::complex<double> compute_gain(double offset_rad) const {
    std::complex<double> gain;
    for (std::size_t n = coefficients_.size(); n-- > 0;)
      gain = gain * offset_rad + coefficients_[n];
    return gain;
  }

 private:
  std::array<std::complex<double>, 8> coefficients_{};
};

}  // namespace airsum::emulator
