#pragma once

#include "phy/channel_estimation.hpp"

namespace airsum::phy {

/// The ratio of a node's uplink response to its downlink response. The propagation channel is
/// reciprocal, so the ratio depends only on the two radios.
struct ReciprocityCoefficients {
  Spectrum values;
  double delay_ticks = 0;
  double relative_error = 0;  ///< RMS relative error of `values` due to noise
};

/// Fits smooth coefficients to pairs of responses that were measured at nearly the same time.
class ReciprocityEstimator {
 public:
  /// If `shape` is given, only a gain, a phase and a delay relative to it are fitted.
  explicit ReciprocityEstimator(const Numerology& numerology,
                                const std::optional<Spectrum>& shape = std::nullopt);

  void add_measurement(const ChannelEstimate& uplink, const ChannelEstimate& downlink);
  [[nodiscard]] ReciprocityCoefficients estimate_coefficients() const;

 private:
  Numerology numerology_;
  int max_order_;
  Spectrum shape_;
  Spectrum cross_spectrum_;
  double uplink_noise_sum_ = 0;
  std::array<double, kMaxActiveSubcarrierCount> weights_{};
  double downlink_noise_sum_ = 0;
  int measurement_count_ = 0;
};

}  // namespace airsum::phy
