#include "dsp/saturation.hpp"

#include "core/simd.hpp"

namespace airsum::dsp {

// Clipping 1 value in 500 causes an error of about -35 dB.
AIRSUM_SIMD bool is_saturated(std::span<const Sample> samples) {
  unsigned clipped_count = 0;
  for (const float value : as_interleaved_floats(samples)) {
    clipped_count += std::abs(value) > 0.96F ? 1 : 0;
  }
  return clipped_count > 2 + samples.size() / 250;
}

}  // namespace airsum::dsp
