#pragma once

#include <array>

#include "phy/spectrum.hpp"

namespace airsum::phy {

/// The power-delay profile of a response, from a windowed inverse FFT.
class DelayProfile {
 public:
  /// `raw_response` is a received pilot divided by the transmitted one, without smoothing.
  DelayProfile(const Numerology& numerology, const Spectrum& raw_response);

  /// The delay of the first path that exceeds the noise and -45 dB of the total power.
  [[nodiscard]] int get_first_delay_ticks() const { return first_delay_ticks_; }
  /// The ticks from that path to the last such path.
  [[nodiscard]] int get_span_ticks() const { return span_ticks_; }
  /// The variance of the white noise on one subcarrier of the response.
  [[nodiscard]] double get_noise_variance() const { return noise_variance_; }
  /// Returns the fraction of the paths' power that no window of `window_ticks` can include.
  [[nodiscard]] double compute_excess_fraction(int window_ticks) const;

 private:
  /// `delay_ticks` may be negative.
  [[nodiscard]] float get_power(int delay_ticks) const {
    return powers_[delay_ticks & (bin_count_ - 1)];
  }

  int bin_count_;
  std::array<float, kMaxFftSize> powers_;  ///< 0 where a bin holds only noise
  int first_delay_ticks_ = 0;
  int span_ticks_ = 0;
  double noise_variance_ = 0;
};

}  // namespace airsum::phy
