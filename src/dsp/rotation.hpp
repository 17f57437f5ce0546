#pragma once

#include <span>

#include "core/units.hpp"

namespace airsum::dsp {

/// Multiplies sample n by exp(j 2 pi (phase_cycles + n * cycles_per_sample)).
void rotate_phase(std::span<Sample> samples, double phase_cycles, double cycles_per_sample);
/// The same, with I and Q in separate arrays.
void rotate_phase(std::span<float> re, std::span<float> im, double phase_cycles,
                  double cycles_per_sample);

}  // namespace airsum::dsp
