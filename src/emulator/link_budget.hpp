#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/units.hpp"

namespace airsum::emulator {

/// The defaults are those of the CDA paper's Section V.
struct LinkBudget {
  std::optional<double> snr_db;  ///< Omega. When set it overrides the path loss
  double noise_dbm = -114;       ///< Sigma squared: the noise in the active subcarriers
  double distance_m = 50;
  double path_loss_exponent = 3.7;
  double gain_at_1m_db = -61;     ///< With a frequency exponent, at 1 GHz
  double frequency_exponent = 0;  ///< Gamma of the ABG model
  double carrier_hz = 1e9;
  std::vector<double> distances_m{};  ///< One for each device. If not empty, it replaces distance_m

  [[nodiscard]] double get_nearest_m() const {
    return distances_m.empty() ? distance_m : std::ranges::min(distances_m);
  }

  [[nodiscard]] double get_reference_gain_db() const {
    return gain_at_1m_db - frequency_exponent * power_to_db(carrier_hz / 1e9);
  }

  /// The fading-averaged |h|^2.
  [[nodiscard]] double get_path_gain_db(double max_dbm) const {
    if (snr_db) return *snr_db + noise_dbm - max_dbm;
    return get_reference_gain_db() - path_loss_exponent * power_to_db(get_nearest_m());
  }

  [[nodiscard]] double get_mean_snr_db(double max_dbm) const {
    return max_dbm + get_path_gain_db(max_dbm) - noise_dbm;
  }
};

}  // namespace airsum::emulator
