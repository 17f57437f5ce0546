#include "phy/receive_gain.hpp"

#include <array>
#include <numeric>

#include "core/vectors.hpp"

namespace airsum::phy {

void raise_gain_above_quantization(hw::Radio& radio, double sample_rate) {
  constexpr double kMinNoiseDbfs = -66;
  constexpr double kStepDb = 10;
  constexpr double kSettlingMs = 2;
  constexpr int kMaxStepCount = 16;
  std::array<Sample, 1024> samples;
  for (int step_count = 0; step_count < kMaxStepCount; ++step_count) {
    if (radio.capture(radio.get_time_ticks() + ms_to_ticks(kSettlingMs, sample_rate), samples))
      continue;
    const Sample mean =
        std::reduce(samples.begin(), samples.end()) / static_cast<float>(samples.size());
    for (Sample& sample : samples) sample -= mean;
    const double power = compute_squared_norm(as_interleaved_floats(samples)) / samples.size();
    if (power > db_to_power(kMinNoiseDbfs)) return;
    const double gain_db = radio.get_rx_gain_db();
    radio.set_rx_gain_db(gain_db + kStepDb);
    if (radio.get_rx_gain_db() == gain_db) return;
  }
}

}  // namespace airsum::phy
