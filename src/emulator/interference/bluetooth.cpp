#include "emulator/interference/bluetooth.hpp"

#include <algorithm>
#include <array>

namespace airsum::emulator {
namespace {

/// The fraction of a symbol's phase change that is complete `time` symbols after its centre, for a
/// Gaussian filter with BT = 0.5.
double compute_gfsk_phase_pulse(double time) {
  const double sigma = std::sqrt(std::numbers::ln2) / std::numbers::pi;
  const auto integrate_step_response = [&](double t) {
    const double x = t / sigma;
    return t * std::erfc(-x / std::numbers::sqrt2) / 2 +
           sigma * std::exp(-x * x / 2) / std::sqrt(kTwoPi);
  };
  return integrate_step_response(time + 0.5) - integrate_step_response(time - 0.5);
}

class BluetoothSource final : public InterferenceSource {
 public:
  BluetoothSource(double duty_cycle, double sample_rate, Seed seed)
      : sample_rate_(sample_rate),
        // Above a duty cycle of 0.736 every slot is in use, and the packets become longer.
        packet_s_(std::max(kPacketS, duty_cycle * kSlotS)),
        packet_probability_(duty_cycle * kSlotS / packet_s_),
        slot_offset_s_(kSlotS * Random(seed.derive_seed("offset")).draw_uniform()),
        schedule_seed_(seed.derive_seed("schedule")),
        waveform_seed_(seed.derive_seed("waveform")) {
    const int max_channel = static_cast<int>(std::ceil(sample_rate / 2 / kChannelHz)) - 1;
    first_channel_ = std::max(kLowestChannel, -max_channel);
    channel_count_ = std::min(kHighestChannel, max_channel) - first_channel_ + 1;
    for (std::size_t n = 0; n < phase_pulse_.size(); ++n)
      phase_pulse_[n] = compute_gfsk_phase_pulse(static_cast<double>(n) / kPulseSteps - 1.5);
  }

  void list_bursts(double start_s, double end_s,
                   std::vector<InterferenceBurst>& bursts) const override {
    const auto get_slot = [&](double time_s) {
      return static_cast<std::int64_t>(std::floor((time_s - slot_offset_s_) / kSlotS));
    };
    for (std::int64_t slot = get_slot(start_s); slot <= get_slot(end_s); ++slot) {
      Random random(schedule_seed_.derive_seed(static_cast<std::uint64_t>(slot)));
      if (random.draw_uniform() >= packet_probability_) continue;
      const double slot_start_s = slot_offset_s_ + static_cast<double>(slot) * kSlotS;
      bursts.push_back({slot_start_s, slot_start_s + packet_s_, slot});
    }
  }

  void render_burst(std::int64_t index, Tick offset, SplitComplexSpan out) const override {
    const Seed packet_seed = waveform_seed_.derive_seed(static_cast<std::uint64_t>(index));
    Random random(packet_seed.derive_seed("hop"));
    const int channel = first_channel_ + static_cast<int>(random.draw_index(channel_count_));
    const double start_cycles = random.draw_uniform();
    const auto get_symbol = [&](std::size_t symbol_index) {
      return packet_seed.generate_u64(symbol_index) % 2 == 0 ? 1.0 : -1.0;
    };
    // The pulse spans three symbols. The earlier ones have made their whole phase change.
    std::size_t complete_count = 0;
    double complete_sum = 0;
    for (std::size_t n = 0; n < out.size; ++n) {
      const double time_s = static_cast<double>(offset + static_cast<Tick>(n)) / sample_rate_;
      const double position = time_s * kSymbolRate;
      while (complete_count < static_cast<std::size_t>(position))
        complete_sum += get_symbol(complete_count++);
      const double pulse_position = (position - static_cast<double>(complete_count)) * kPulseSteps;
      const auto pulse_index = static_cast<std::size_t>(pulse_position);
      const double fraction = pulse_position - static_cast<double>(pulse_index);
      double sum = complete_sum;
      for (std::size_t k = 0; k < 3; ++k) {
        const double* pulse = &phase_pulse_[pulse_index + (2 - k) * kPulseSteps];
        sum += get_symbol(complete_count + k) * (pulse[0] + fraction * (pulse[1] - pulse[0]));
      }
      const double cycles =
          start_cycles + channel * kChannelHz * time_s + kModulationIndex / 2 * sum;
      const auto phase_rad = static_cast<float>(kTwoPi * (cycles - std::floor(cycles)));
      out.re[n] = std::cos(phase_rad);
      out.im[n] = std::sin(phase_rad);
    }
  }

 private:
  static constexpr double kSlotS = 625e-6;
  static constexpr double kPacketS = 460e-6;
  static constexpr double kSymbolRate = 1e6;
  static constexpr double kModulationIndex = 0.32;
  static constexpr double kChannelHz = 1e6;
  // The 79 channels from 2,402 to 2,480 MHz, relative to 2.45 GHz.
  static constexpr int kLowestChannel = -48;
  static constexpr int kHighestChannel = 30;
  static constexpr std::size_t kPulseSteps = 32;  // Per symbol

  double sample_rate_;
  double packet_s_;
  double packet_probability_;
  double slot_offset_s_;
  Seed schedule_seed_;
  Seed waveform_seed_;
  int first_channel_;
  int channel_count_;
  std::array<double, 3 * kPulseSteps + 1> phase_pulse_;
};

}  // namespace

std::unique_ptr<InterferenceSource> make_bluetooth_source(double duty_cycle, double sample_rate,
                                                          Seed seed) {
  return std::make_unique<BluetoothSource>(duty_cycle, sample_rate, seed);
}

}  // namespace airsum::emulator
