#pragma once

#include <span>

#include "core/units.hpp"

namespace airsum::dsp {

/// The number of input samples on each side that an interpolated value depends on.
inline constexpr int kInterpolationHalfLength = 8;

/// A Kaiser-windowed sinc at `offset` samples from its peak. Over the 78% of the band that OFDM
/// occupies, its fractional delay error is below -50 dB.
double evaluate_interpolation_kernel(double offset);

/// Sets output[n] to `input` interpolated at position + n * step. `step` must be within 200 ppm of
/// 1, and `input` must extend kInterpolationHalfLength + 1 samples beyond those positions.
void resample(std::span<const Sample> input, double position, double step,
              std::span<Sample> output);

}  // namespace airsum::dsp
