#include "phy/analog/interference.hpp"

#include <algorithm>
#include <boost/container/static_vector.hpp>

#include "core/vectors.hpp"

namespace airsum::phy {
namespace {

/// Returns the power of whatever does not repeat in the last ticks of the prefix that precede the
/// FFT window, on the scale of one subcarrier's noise.
double measure_prefix_mismatch(const Numerology& numerology, std::span<const Sample> samples) {
  constexpr int kSampleCount = 10;
  const int first = numerology.get_cp_length() - kCleanPrefixTicks;
  if (first < 0) return 0;
  return compute_squared_distance(as_interleaved_floats(samples.subspan(first, kSampleCount)),
                                  as_interleaved_floats(samples.subspan(
                                      first + numerology.get_fft_size(), kSampleCount))) *
         numerology.get_active_subcarrier_count() /
         (2.0 * kSampleCount * numerology.get_fft_size());
}

}  // namespace

NoiseLevels measure_idle_noise(Transceiver& transceiver, Tick start, Tick end) {
  constexpr Tick kMaxWindowCount = 6;
  const Tick fft_size = transceiver.get_numerology().get_fft_size();
  const Tick window_count = std::clamp<Tick>((end - start) / fft_size, 1, kMaxWindowCount);
  std::array<NoiseLevels, kMaxWindowCount> storage;
  const std::span windows = std::span(storage).first(window_count);
  // Short enough to fit into the gap between two Wi-Fi packets.
  constexpr std::size_t kBlockTicks = 8;
  boost::container::static_vector<double, kMaxWindowCount * kMaxFftSize / kBlockTicks>
      block_energies;
  Spectrum spectrum =
      Spectrum::make_for_overwrite(transceiver.get_numerology().get_active_subcarrier_count());
  for (Tick index = 0; NoiseLevels& window : windows) {
    const Tick window_start = start + index++ * ((end - start) / window_count);
    const std::span samples = transceiver.capture_samples(window_start, fft_size);
    for (std::size_t first = 0; first < samples.size(); first += kBlockTicks)
      block_energies.push_back(
          compute_squared_norm(as_interleaved_floats(samples.subspan(first, kBlockTicks))));
    transceiver.get_ofdm().demodulate_symbol(samples, spectrum);
    window.active_band = compute_mean_power(spectrum);
    window.guard_band = transceiver.get_ofdm().get_guard_band_power();
  }
  const double limit = 1.5 * std::ranges::min(windows, {}, &NoiseLevels::active_band).active_band;
  NoiseLevels sum;
  int clean_count = 0;
  for (const NoiseLevels& window : windows) {
    if (window.active_band > limit) continue;
    sum.active_band += window.active_band;
    sum.guard_band += window.guard_band;
    ++clean_count;
  }
  // A block of Gaussian noise is this far below the median once in 90 million, unless it is less
  // than one step of a 12-bit ADC.
  constexpr double kMinGapDepth = 20;
  constexpr double kMinBlockEnergy = kBlockTicks / (2048.0 * 2048);
  const auto median = block_energies.begin() + std::ssize(block_energies) / 2;
  std::ranges::nth_element(block_energies, median);
  constexpr double kMinPower = 1e-20;
  return {std::max(sum.active_band / clean_count, kMinPower),
          std::max(sum.guard_band / clean_count, kMinPower),
          *median > kMinGapDepth * std::max(std::ranges::min(block_energies), kMinBlockEnergy)};
}

double InterferenceDetector::get_noise_rise() const {
  // A smaller rise is within the error of the two estimates.
  const double rise = guard_quartile_ / idle_noise_.guard_band;
  return rise > 1.3 ? rise : 1;
}

Interference InterferenceDetector::detect_interference(const Ofdm& ofdm,
                                                       std::span<const Sample> samples,
                                                       double power, double device_power) {
  // The tolerated distortion, relative to the signal. Phase jitter adds to that of the prefix.
  constexpr double kGuardDistortion = 2e-3;
  constexpr double kPrefixDistortion = 1e-2;
  constexpr double kMaxDistortion = 4e-2;
  const double signal_power = std::max(power, device_power);
  const double guard_power = ofdm.get_guard_band_power();
  // The quantisation error of a dithered signal is concentrated in the guard band.
  const double guard_excess =
      guard_power - 2.2 * idle_noise_.guard_band * get_noise_rise() - 6 * quantization_power_;
  const double prefix_excess =
      measure_prefix_mismatch(ofdm.get_numerology(), samples) - 4 * get_noise_power();

  is_narrowband_ = prefix_excess > 3 * guard_excess;

  const double step = 1.0 / (symbol_count_ = std::min(symbol_count_ + 1, 50));
  guard_quartile_ = std::clamp(guard_power > guard_quartile_ ? guard_quartile_ * (1 + step)
                                                             : guard_quartile_ / (1 + 3 * step),
                               idle_noise_.guard_band / 2, max_guard_quartile_);
  if (std::max(guard_excess, prefix_excess) > kMaxDistortion * signal_power)
    return Interference::strong;
  return guard_excess > kGuardDistortion * signal_power ||
                 prefix_excess > kPrefixDistortion * signal_power
             ? Interference::marginal
             : Interference::none;
}

}  // namespace airsum::phy
