#pragma once

#include <algorithm>
#include <limits>
#include <span>

namespace airsum::control {

struct WeightedCap {
  double cap;
  double weight = 1;
};

/// The water-filling level: the minimum, over prefixes of the ascending caps, of (noise + sum w
/// U^2) / (sum w U). Sorts `caps`. With equal weights and noise = b / a, u_k = min(U_k, level) is
/// the exact solution of the paper's problem P3, (30), without a search over subsets. With the
/// squared norms as weights it is min-GME's threshold.
inline double compute_water_level(std::span<WeightedCap> caps, double noise) {
  std::ranges::sort(caps, {}, &WeightedCap::cap);
  double level = std::numeric_limits<double>::infinity();
  double sum = 0;
  for (const auto [cap, weight] : caps) {
    noise += weight * cap * cap;
    sum += weight * cap;
    level = std::min(level, noise / sum);
  }
  return level;
}

}  // namespace airsum::control
