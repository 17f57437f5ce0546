#pragma once

#include <functional>
#include <vector>

namespace airsum {

/// The server's knowledge of a round, with one entry per participating device. All amplitudes have
/// the same unit. The maximum amplitude of device k is gains[k] / rms[k].
struct Conditions {
  std::vector<double> gains;  ///< Received amplitude at peak transmit power
  std::vector<double> rms;    ///< RMS of the gradient's entries
  double noise = 0;           ///< Noise variance of one entry of the sum
};

struct Powers {
  /// The received amplitude of each gradient. A value above the device's maximum is clamped, and 0
  /// disables its transmission.
  std::vector<double> amplitudes;
  double divisor = 1;  ///< The server divides the received sum by this
};

using PowerRule = std::function<Powers(const Conditions&)>;

}  // namespace airsum
