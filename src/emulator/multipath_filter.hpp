#pragma once

#include <span>
#include <vector>

#include "dsp/interpolation.hpp"
#include "emulator/fading.hpp"
#include "emulator/split_complex_span.hpp"

namespace airsum::emulator {

/// Multipath as an FIR filter: out[n] = sum over t of taps[t] * in[n - first_delay - t].
struct MultipathFilter {
  /// Half-width of the fractional-delay interpolator, in samples.
  static constexpr int kHalfWidth = dsp::kInterpolationHalfLength;
  /// `accumulate` requires the output length to be a multiple of this.
  static constexpr std::size_t kStride = 64;

  Tick first_delay = 0;
  std::vector<Sample> taps;

  /// Sets the taps. `paths` is sorted by delay; delays may be fractional.
  void design_taps(std::span<const Path> paths, double extra_delay_s, double sample_rate,
                   double gain);

  /// Adds the filtered `in` to `out`. `in` is taps.size() - 1 longer and starts with the oldest
  /// sample that the first output depends on.
  void accumulate(ConstSplitComplexSpan in, SplitComplexSpan out) const;
};

}  // namespace airsum::emulator
