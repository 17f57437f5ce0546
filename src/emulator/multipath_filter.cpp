#include "emulator/multipath_filter.hpp"

#include <array>

#include "core/simd.hpp"

namespace airsum::emulator {
namespace {

AIRSUM_SIMD void convolve(std::span<const Sample> taps, ConstSplitComplexSpan in,
                          SplitComplexSpan out) {
  constexpr std::size_t kStride = MultipathFilter::kStride;
  for (std::size_t first = 0; first < out.size; first += kStride) {
    std::array<float, kStride> re;
    std::array<float, kStride> im;
    for (std::size_t i = 0; i < kStride; ++i) {
      re[i] = out.re[first + i];
      im[i] = out.im[first + i];
    }
    for (std::size_t t = 0; t < taps.size(); ++t) {
      const float tap_re = taps[t].real();
      const float tap_im = taps[t].imag();
      const float* x_re = in.re + first + (taps.size() - 1 - t);
      const float* x_im = in.im + first + (taps.size() - 1 - t);
#pragma omp simd
      for (std::size_t i = 0; i < kStride; ++i) {
        re[i] = re[i] + tap_re * x_re[i] - tap_im * x_im[i];
        im[i] = im[i] + tap_re * x_im[i] + tap_im * x_re[i];
      }
    }
    for (std::size_t i = 0; i < kStride; ++i) {
      out.re[first + i] = re[i];
      out.im[first + i] = im[i];
    }
  }
}

constexpr std::size_t kKernelLength = 2UZ * MultipathFilter::kHalfWidth;
constexpr int kFractionCount = 32;

/// Row r is the interpolator for a delay of r / kFractionCount samples. Each weight occurs twice,
/// for I and for Q.
using KernelTable = std::array<std::array<float, 2 * kKernelLength>, kFractionCount + 1>;

KernelTable make_kernel_table() {
  KernelTable table;
  for (int row = 0; row <= kFractionCount; ++row) {
    for (int tap = 1 - MultipathFilter::kHalfWidth, n = 0; tap <= MultipathFilter::kHalfWidth;
         ++tap, n += 2) {
      table[row][n] = table[row][n + 1] = static_cast<float>(
          dsp::evaluate_interpolation_kernel(tap - static_cast<double>(row) / kFractionCount));
    }
  }
  return table;
}

/// Adds each path's interpolator to the interleaved `taps`.
AIRSUM_SIMD void add_path_kernels(const KernelTable& table, std::span<const Path> paths,
                                  double extra_delay_s, double sample_rate, double gain,
                                  Tick first_integer_delay, float* __restrict taps) {
  for (const Path& path : paths) {
    const double delay = (path.delay_s + extra_delay_s) * sample_rate;
    // Scaling by a power of two is exact, so the row and the integer delay agree with floor(delay).
    const double position = std::floor(delay * kFractionCount);
    const auto fraction = static_cast<float>(delay * kFractionCount - position);
    const auto index = static_cast<std::size_t>(static_cast<Tick>(position) -
                                                first_integer_delay * kFractionCount);
    const float* __restrict lower = table[index % kFractionCount].data();
    const float* __restrict upper = table[index % kFractionCount + 1].data();
    float* out = taps + 2 * (index / kFractionCount);
    const auto gain_re = static_cast<float>(gain * path.gain.real());
    const auto gain_im = static_cast<float>(gain * path.gain.imag());
#pragma omp simd
    for (std::size_t n = 0; n < 2 * kKernelLength; n += 2) {
      out[n] += gain_re * (lower[n] + fraction * (upper[n] - lower[n]));
      out[n + 1] += gain_im * (lower[n + 1] + fraction * (upper[n + 1] - lower[n + 1]));
    }
  }
}

}  // namespace

void MultipathFilter::design_taps(std::span<const Path> paths, double extra_delay_s,
                                  double sample_rate, double gain) {
  const auto get_delay_ticks = [&](const Path& path) {
    return (path.delay_s + extra_delay_s) * sample_rate;
  };
  const auto get_integer_delay = [&](const Path& path) {
    return static_cast<Tick>(std::floor(get_delay_ticks(path)));
  };
  first_delay = get_integer_delay(paths.front()) - kHalfWidth + 1;
  taps.assign(get_integer_delay(paths.back()) + kHalfWidth - first_delay + 1, Sample());
  static const KernelTable table = make_kernel_table();
  add_path_kernels(table, paths, extra_delay_s, sample_rate, gain, get_integer_delay(paths.front()),
                   as_interleaved_floats(taps).data());
}

void MultipathFilter::accumulate(ConstSplitComplexSpan in, SplitComplexSpan out) const {
  convolve(taps, in, out);
}

}  // namespace airsum::emulator
