#pragma once

#include <array>

#include <boost/container/static_vector.hpp>

#include "phy/spectrum.hpp"

namespace airsum::phy {

/// The most polynomials that describe a response: enough for paths within 110 ticks.
inline constexpr int kMaxResponseOrder = 160;

constexpr int get_max_response_order(int subcarrier_count) {
  return std::min(kMaxResponseOrder, subcarrier_count / 2);
}

/// Weights of the polynomials that are orthonormal over the active subcarriers.
using ResponseCoefficients = boost::container::static_vector<Sample, kMaxResponseOrder>;

/// Returns a column-major matrix with one row per subcarrier and one column per polynomial.
std::span<const float> get_polynomial_values(const Numerology& numerology);

Spectrum evaluate_polynomials(const Numerology& numerology,
                              const ResponseCoefficients& coefficients);

/// A compact polynomial representation of a frequency response.
struct ChannelFit {
  static constexpr int kMaxOrder = 64;

  double delay_ticks = 0;  ///< Of the strongest path, within half the FFT size of zero
  std::uint8_t order = 0;
  std::array<Sample, kMaxOrder> coefficients{};  ///< After that delay is removed
};

Spectrum evaluate_channel_fit(const Numerology& numerology, const ChannelFit& fit);

struct ChannelEstimate {
  Spectrum response;
  ChannelFit fit{};
  double noise_variance = 0;       ///< Per subcarrier of the input symbols
  double peak_to_noise_ratio = 0;  ///< Strongest path's energy / noise energy per delay bin

  /// The mean power over the subcarriers, computed from the fit.
  [[nodiscard]] double get_mean_power() const;

  /// Converts this to the estimate of a pilot with `factor` times the amplitude, at the same SNR.
  void scale_amplitude(double factor);
  /// The false-alarm probability is about 1 in 200,000.
  [[nodiscard]] bool is_detected() const { return peak_to_noise_ratio > 20; }
};

/// Estimates a channel from `rx_symbols` and the unit-magnitude `pilot` that was transmitted.
///
/// After the strongest path's delay is removed, the response is a smooth function of frequency. It
/// is fitted with as many polynomials as exceed the noise: 1 for a flat channel, and about 64 for a
/// delay spread of 1/8 of the FFT size.
ChannelEstimate estimate_channel(const Numerology& numerology, const Spectrum& rx_symbols,
                                 const Spectrum& pilot);

}  // namespace airsum::phy
