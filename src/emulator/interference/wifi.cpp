#include "emulator/interference/wifi.hpp"

#include <algorithm>
#include <array>

#include "core/simd.hpp"
#include "dsp/rotation.hpp"

namespace airsum::emulator {
namespace {

/// Horner's scheme: out[n] = sum over k of coefficients[k] * z[n]^k.
AIRSUM_SIMD void evaluate_polynomial(std::span<const Sample> coefficients,
                                     const float* __restrict z_re, const float* __restrict z_im,
                                     float* __restrict re, float* __restrict im,
                                     std::size_t count) {
  std::fill_n(re, count, 0);
  std::fill_n(im, count, 0);
  for (std::size_t k = coefficients.size(); k-- > 0;) {
    const float coefficient_re = coefficients[k].real();
    const float coefficient_im = coefficients[k].imag();
    for (std::size_t n = 0; n < count; ++n) {
      const float previous_re = re[n];
      re[n] = previous_re * z_re[n] - im[n] * z_im[n] + coefficient_re;
      im[n] = previous_re * z_im[n] + im[n] * z_re[n] + coefficient_im;
    }
  }
}

/// Time is divided into periods of kExchangeCount exchanges, each a data frame, a SIFS and an ACK.
/// Frame lengths and gaps are random, but their sums over a period are constant.
class WifiSource final : public InterferenceSource {
 public:
  WifiSource(double duty_cycle, double sample_rate, Seed seed)
      : sample_rate_(sample_rate),
        period_s_(kExchangeCount * kMeanBusyS / duty_cycle),
        schedule_seed_(seed.derive_seed("schedule")),
        waveform_seed_(seed.derive_seed("waveform")) {
    // Above a duty cycle of 0.83 the interframe spaces shrink, until the frames are contiguous.
    const double idle_s = kMeanBusyS / duty_cycle - kMeanBusyS;
    spacing_scale_ = std::min(1.0, idle_s / (kSifsS + kDifsS));
    total_gap_s_ = kExchangeCount * (idle_s - spacing_scale_ * (kSifsS + kDifsS));

    const double half_band_hz = std::max(sample_rate, kSpacingHz) / 2;
    first_subcarrier_ = std::max(
        -kMaxSubcarrier, static_cast<int>(std::ceil((-half_band_hz - kCenterHz) / kSpacingHz)));
    const int last_subcarrier = std::min(
        kMaxSubcarrier, static_cast<int>(std::floor((half_band_hz - kCenterHz) / kSpacingHz)));
    subcarrier_count_ = last_subcarrier - first_subcarrier_ + 1;
    constexpr double kQam64Power = 42;
    const int active_count = subcarrier_count_ - (last_subcarrier >= 0 ? 1 : 0);
    qam_scale_ = static_cast<float>(1 / std::sqrt(kQam64Power * active_count));
  }

  [[nodiscard]] bool is_received_at(double offset_hz) const override {
    return std::abs(offset_hz - kCenterHz) < kMaxSubcarrier * kSpacingHz + sample_rate_ / 2;
  }

  void list_bursts(double start_s, double end_s,
                   std::vector<InterferenceBurst>& bursts) const override {
    const auto last_period = static_cast<std::int64_t>(std::floor(end_s / period_s_));
    for (auto period = static_cast<std::int64_t>(std::floor(start_s / period_s_));
         period <= last_period; ++period) {
      list_period_bursts(period, bursts);
    }
    std::erase_if(bursts, [&](const InterferenceBurst& burst) {
      return burst.end_s < start_s || burst.start_s > end_s;
    });
  }

  // The subcarriers' phases run from the start of the burst. That is a cyclic prefix of 0.8 us and
  // a rotation of each value by a multiple of 90 degrees, which leaves the constellation unchanged.
  void render_burst(std::int64_t index, Tick offset, SplitComplexSpan out) const override {
    const Seed burst_seed = waveform_seed_.derive_seed(static_cast<std::uint64_t>(index));
    std::array<float, kMaxRenderSamples> z_re;
    std::array<float, kMaxRenderSamples> z_im;
    std::fill_n(z_re.begin(), out.size, 1);
    std::fill_n(z_im.begin(), out.size, 0);
    const double spacing_cycles = kSpacingHz / sample_rate_;
    dsp::rotate_phase({z_re.data(), out.size}, {z_im.data(), out.size},
                      spacing_cycles * static_cast<double>(offset), spacing_cycles);
    const auto get_symbol_index = [&](std::size_t n) {
      return static_cast<std::uint64_t>(static_cast<double>(offset + static_cast<Tick>(n)) *
                                        kSymbolRate / sample_rate_);
    };
    std::array<Sample, 2 * kMaxSubcarrier + 1> storage;
    const std::span values = std::span(storage).first(subcarrier_count_);
    for (std::size_t first = 0, end = 0; first < out.size; first = end) {
      const std::uint64_t symbol_index = get_symbol_index(first);
      while (end < out.size && get_symbol_index(end) == symbol_index) ++end;
      draw_symbol(burst_seed.derive_seed(symbol_index), values);
      evaluate_polynomial(values, &z_re[first], &z_im[first], out.re + first, out.im + first,
                          end - first);
    }
    const double first_cycles = (kCenterHz + first_subcarrier_ * kSpacingHz) / sample_rate_;
    dsp::rotate_phase({out.re, out.size}, {out.im, out.size},
                      first_cycles * static_cast<double>(offset), first_cycles);
  }

 private:
  static constexpr double kCenterHz = 2e6;  // Channel 9 relative to 2.45 GHz
  static constexpr double kSpacingHz = 312.5e3;
  static constexpr int kMaxSubcarrier = 26;
  static constexpr double kSymbolRate = 250e3;
  static constexpr std::uint32_t kMinDataSymbols = 9;
  static constexpr std::uint32_t kMaxDataSymbols = 92;
  static constexpr double kAckS = 44e-6;   // At 6 Mbit/s
  static constexpr double kSifsS = 16e-6;  // Includes the signal extension of 6 us
  static constexpr double kDifsS = 34e-6;
  static constexpr double kMeanBusyS =
      (kMinDataSymbols + kMaxDataSymbols) / kSymbolRate / 2 + kAckS;
  static constexpr int kExchangeCount = 16;

  void list_period_bursts(std::int64_t period, std::vector<InterferenceBurst>& bursts) const {
    Random random(schedule_seed_.derive_seed(static_cast<std::uint64_t>(period)));
    // Sorted uniform values are the arrival times of a Poisson process, given their count.
    std::array<double, kExchangeCount> gap_sums_s;
    for (double& gap_sum_s : gap_sums_s) gap_sum_s = total_gap_s_ * random.draw_uniform();
    std::ranges::sort(gap_sums_s);
    std::array<std::uint32_t, kExchangeCount> symbol_counts;
    for (int n = 0; n < kExchangeCount / 2; ++n) {
      const std::uint32_t extra_count = random.draw_index(kMaxDataSymbols - kMinDataSymbols + 1);
      symbol_counts[n] = kMinDataSymbols + extra_count;
      symbol_counts[n + kExchangeCount / 2] = kMaxDataSymbols - extra_count;
    }
    double time_s = static_cast<double>(period) * period_s_;
    std::int64_t index = 2 * period * kExchangeCount;
    for (int n = 0; n < kExchangeCount; ++n) {
      for (const auto& [duration_s, space_s] :
           {std::pair(symbol_counts[n] / kSymbolRate, kSifsS), {kAckS, kDifsS}}) {
        const double start_s = time_s + gap_sums_s[n];
        bursts.push_back({start_s, start_s + duration_s, index++});
        time_s += duration_s + spacing_scale_ * space_s;
      }
    }
  }

  /// Draws 64-QAM values for the subcarriers within the sampled band.
  void draw_symbol(Seed symbol_seed, std::span<Sample> values) const {
    for (int subcarrier = first_subcarrier_; Sample& value : values) {
      const std::uint64_t bits = symbol_seed.generate_u64(subcarrier + kMaxSubcarrier);
      const Sample point(static_cast<float>(bits & 14) - 7,
                         static_cast<float>((bits >> 4) & 14) - 7);
      value = subcarrier++ == 0 ? Sample() : qam_scale_ * point;
    }
  }

  double sample_rate_;
  double period_s_;
  Seed schedule_seed_;
  Seed waveform_seed_;
  double spacing_scale_;
  double total_gap_s_;
  int first_subcarrier_;
  int subcarrier_count_;
  float qam_scale_;
};

}  // namespace

std::unique_ptr<InterferenceSource> make_wifi_source(double duty_cycle, double sample_rate,
                                                     Seed seed) {
  return std::make_unique<WifiSource>(duty_cycle, sample_rate, seed);
}

}  // namespace airsum::emulator
