#pragma once

#include "control/pattern_search.hpp"
#include "phy/sounding.hpp"

namespace airsum::protocol {

/// Least-squares estimator of the cascaded channel through each RIS element group, from soundings
/// under a sequence of patterns. In each pattern every group reflects with one of two opposite
/// phases. The patterns are the cyclic shifts of a Legendre sequence, which are nearly orthogonal.
/// There are a few more patterns than groups, so that a drift of the direct path can be estimated
/// too.
class RisChannelEstimator {
 public:
  RisChannelEstimator(const RisSpecification& shape, int group_size);

  [[nodiscard]] int get_pattern_count() const { return static_cast<int>(signs_.size()); }
  [[nodiscard]] RisPattern get_pattern(int pattern_index) const;

  /// Stores each device's received pilot under a pattern. Call it for every pattern, in order.
  void add_measurement(int pattern_index, int device_count,
                       std::span<const phy::Spectrum> rx_pilots);

  /// Returns the channels at the time of the last pattern, each at the delay of its reflected
  /// paths.
  [[nodiscard]] control::CascadedChannel estimate_channels() const;

 private:
  [[nodiscard]] float get_sign(int pattern_index, int group_index) const {
    return signs_[(pattern_index + group_index) % signs_.size()];
  }

  RisSpecification shape_;
  int group_size_;
  int group_count_;
  std::vector<float> signs_;
  std::vector<float> pseudoinverse_;  ///< Maps one value per pattern to the unknowns
  /// For each participant, a matrix with one column of subcarriers per pattern.
  std::vector<std::vector<Sample>> responses_;
};

}  // namespace airsum::protocol
