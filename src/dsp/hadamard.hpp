#pragma once

#include <span>

namespace airsum::dsp {

/// The unnormalised in-place Walsh-Hadamard transform in natural order. values.size() must be a
/// power of two, at least 32.
void apply_hadamard_transform(std::span<float> values);

}  // namespace airsum::dsp
