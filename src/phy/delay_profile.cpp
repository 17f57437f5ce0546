#include "phy/delay_profile.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "dsp/fft.hpp"
#include "dsp/table_cache.hpp"

namespace airsum::phy {
namespace {

/// A Kaiser window over the active subcarriers, with side lobes of -58 dB and an energy of 1.
struct DelayWindow {
  /// The half-width of the main lobe at -45 dB, in ticks.
  static constexpr int kLobeTicks = 3;

  explicit DelayWindow(int count) : weights(count) {
    constexpr double kBeta = 8;
    for (int i = 0; i < count; ++i) {
      const int offset = i - count / 2 + (i >= count / 2 ? 1 : 0);
      const double position = offset / (count / 2.0);
      weights[i] =
          static_cast<float>(std::cyl_bessel_i(0, kBeta * std::sqrt(1 - position * position)));
    }
    const float norm =
        std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0F));
    for (float& weight : weights) weight /= norm;
  }

  std::vector<float> weights;
};

}  // namespace

DelayProfile::DelayProfile(const Numerology& numerology, const Spectrum& raw_response)
    : bin_count_(numerology.get_fft_size()) {
  const int count = numerology.get_active_subcarrier_count();
  const std::vector<float>& weights =
      dsp::get_cached_table<DelayWindow, kMaxActiveSubcarrierCount>(count).weights;
  dsp::FftArray<kMaxFftSize> bins{};
  dsp::FftArray<kMaxFftSize> taps;
  for (int i = 0; i < count; ++i)
    bins[numerology.get_subcarrier_offset(i) & (bin_count_ - 1)] = weights[i] * raw_response[i];
  dsp::Fft(bin_count_).transform_inverse(bins, taps);

  // The empty DC subcarrier adds a constant to every tap. Most taps hold no path, so their medians
  // estimate that constant, and then the noise.
  const std::span powers = std::span(powers_).first(bin_count_);
  const auto select_median = [&](const auto& projection) {
    std::ranges::transform(std::span(taps).first(bin_count_), powers.begin(), projection);
    std::ranges::nth_element(powers, powers.begin() + bin_count_ / 2);
    return powers[bin_count_ / 2];
  };
  const Sample offset(select_median([](Sample tap) { return tap.real(); }),
                      select_median([](Sample tap) { return tap.imag(); }));
  const auto compute_power = [&](Sample tap) { return std::norm(tap - offset); };
  noise_variance_ = select_median(compute_power) / std::numbers::ln2;

  std::ranges::transform(std::span(taps).first(bin_count_), powers.begin(), compute_power);
  const double threshold =
      std::max(16 * noise_variance_, db_to_power(-45) * std::reduce(powers.begin(), powers.end()));
  const auto peak_index = static_cast<int>(std::ranges::max_element(powers) - powers.begin());
  const int peak = peak_index < bin_count_ / 2 ? peak_index : peak_index - bin_count_;
  std::ranges::replace_if(powers, [&](float power) { return power <= threshold; }, 0);

  // Paths follow the strongest one for longer than they precede it.
  int first = peak - bin_count_ / 4;
  int last = first + bin_count_ - 1;
  while (first < peak && get_power(first) == 0) ++first;
  while (last > peak && get_power(last) == 0) --last;
  first_delay_ticks_ = std::min(first + DelayWindow::kLobeTicks, peak);
  span_ticks_ = std::max(last - DelayWindow::kLobeTicks, peak) - first_delay_ticks_;
}

double DelayProfile::compute_excess_fraction(int window_ticks) const {
  const int width = std::min(window_ticks + 2 * DelayWindow::kLobeTicks, bin_count_);
  const double total = std::reduce(powers_.begin(), powers_.begin() + bin_count_, 0.0);
  double sum = std::reduce(powers_.begin(), powers_.begin() + width, 0.0);
  double max_sum = sum;
  for (int first = 0; first < bin_count_; ++first) {
    sum += double{get_power(first + width)} - get_power(first);
    max_sum = std::max(max_sum, sum);
  }
  return total > 0 ? std::max(1 - max_sum / total, 0.0) : 0;
}

}  // namespace airsum::phy
