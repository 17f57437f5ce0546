#pragma once

#include <algorithm>

#include "phy/channel_estimation.hpp"

namespace airsum::protocol {

/// The step is fixed, because clipped samples do not show the excess power.
inline constexpr double kSaturatedPayloadStepDb = -6;

/// Returns the largest payload power to allow for. Equal gradients add in amplitude, but with many
/// devices that much headroom would put typical sums below the ADC's quantisation noise.
inline double estimate_peak_rx_power(std::span<const phy::ChannelEstimate> uplinks) {
  double amplitude_sum = 0;
  double power_sum = 0;
  for (const phy::ChannelEstimate& uplink : uplinks) {
    amplitude_sum += std::sqrt(uplink.get_mean_power());
    power_sum += uplink.get_mean_power();
  }
  return std::min(amplitude_sum * amplitude_sum, 16 * power_sum);
}

/// Returns the receive gain change that gives 14 dB of headroom, but raises the noise to no more
/// than -50 dBFS, which is well above the ADC's. Both powers are relative to full scale.
inline double compute_optimal_gain_step_db(double peak_power, double noise_power) {
  return std::min(-14 - power_to_db(peak_power + noise_power), -50 - power_to_db(noise_power));
}

/// The same with a wide dead band, for use during a trial: each gain change costs a sounding.
inline double compute_gain_step_db(double peak_power, double noise_power) {
  const double step_db = compute_optimal_gain_step_db(peak_power, noise_power);
  return power_to_db(peak_power + noise_power) > -9 || step_db > 15 ? step_db : 0;
}

}  // namespace airsum::protocol
