#pragma once

#include <span>

#include "core/units.hpp"

namespace airsum::dsp {

/// Detects ADC clipping from the samples, because radios do not report it.
bool is_saturated(std::span<const Sample> samples);

}  // namespace airsum::dsp
