#include "dsp/interpolation.hpp"

#include <algorithm>
#include <array>
#include <boost/math/special_functions/sinc.hpp>

#include "core/simd.hpp"

namespace airsum::dsp {
namespace {

constexpr int kPolyphaseCount = 32;
constexpr int kCentreIndex = kInterpolationHalfLength * kPolyphaseCount;
using Taps = std::array<float, 2UZ * kInterpolationHalfLength>;

AIRSUM_SIMD void filter_interleaved(const Taps& taps, const float* __restrict input,
                                    std::span<float> output) {
  float* __restrict destination = output.data();
#pragma omp simd
  for (std::size_t i = 0; i < output.size(); ++i) {
    float sum = 0;
    for (std::size_t t = 0; t < taps.size(); ++t) sum += taps[t] * input[i + 2 * t];
    destination[i] = sum;
  }
}

}  // namespace

double evaluate_interpolation_kernel(double offset) {
  static const auto table = [] {
    std::array<float, 2 * kCentreIndex + 1> values{};
    // Kaiser window for 56 dB of stopband attenuation. Designing it with liquid-dsp would take 25%
    // of the run time of a short command.
    constexpr double kBeta = 0.1102 * (56 - 8.7);
    const double peak = std::cyl_bessel_i(0, kBeta);
    for (int n = 0; n <= kCentreIndex; ++n) {
      const double relative_position = static_cast<double>(n) / kCentreIndex;
      values[kCentreIndex - n] = values[kCentreIndex + n] = static_cast<float>(
          boost::math::sinc_pi(std::numbers::pi * n / kPolyphaseCount) *
          std::cyl_bessel_i(0, kBeta * std::sqrt(1 - relative_position * relative_position)) /
          peak);
    }
    return values;
  }();
  const double position = offset * kPolyphaseCount + kCentreIndex;
  if (position < 0 || position >= 2 * kCentreIndex) return 0;
  const auto index = static_cast<std::size_t>(position);
  return std::lerp(table[index], table[index + 1], position - static_cast<double>(index));
}

void resample(std::span<const Sample> input, double position, double step,
              std::span<Sample> output) {
  // One set of taps is reused while the fractional position drifts by at most 0.002 samples to each
  // side.
  const auto block_length =
      static_cast<std::size_t>(std::clamp(0.004 / std::abs(step - 1), 16.0, 4096.0));
  for (std::size_t first = 0; first < output.size(); first += block_length) {
    const std::size_t count = std::min(block_length, output.size() - first);
    const double centre_position = position + static_cast<double>(first) * step +
                                   static_cast<double>(count - 1) / 2 * (step - 1);
    const double first_tap_position = std::floor(centre_position) - kInterpolationHalfLength + 1;
    Taps taps;
    for (std::size_t t = 0; t < taps.size(); ++t) {
      taps[t] = static_cast<float>(evaluate_interpolation_kernel(
          first_tap_position + static_cast<double>(t) - centre_position));
    }
    filter_interleaved(
        taps,
        as_interleaved_floats(
            input.subspan(static_cast<std::size_t>(first_tap_position), count + taps.size() - 1))
            .data(),
        as_interleaved_floats(output.subspan(first, count)));
  }
}

}  // namespace airsum::dsp
