#include "dsp/rotation.hpp"

#include <algorithm>
#include <array>

#include "core/simd.hpp"

namespace airsum::dsp {
namespace {

constexpr std::size_t kRotationBlockLength = 32;

// Each block is multiplied by a double-precision base phasor times a fixed table of phasors.
template <std::size_t Stride>
AIRSUM_INLINE void rotate_strided(float* re, float* im, std::size_t count, double phase_cycles,
                                  double cycles_per_sample) {
  std::array<float, kRotationBlockLength> table_re;
  std::array<float, kRotationBlockLength> table_im;
  const std::complex<double> sample_step = std::polar(1.0, kTwoPi * cycles_per_sample);
  std::complex<double> block_step = 1;
  for (std::size_t i = 0; i < kRotationBlockLength; ++i, block_step *= sample_step) {
    table_re[i] = static_cast<float>(block_step.real());
    table_im[i] = static_cast<float>(block_step.imag());
  }
  std::complex<double> base = std::polar(1.0, kTwoPi * (phase_cycles - std::floor(phase_cycles)));
  for (std::size_t first = 0; first < count; first += kRotationBlockLength, base *= block_step) {
    const auto base_re = static_cast<float>(base.real());
    const auto base_im = static_cast<float>(base.imag());
    float* x = re + Stride * first;
    float* y = im + Stride * first;
    const std::size_t size = std::min(kRotationBlockLength, count - first);
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) {
      const float c = base_re * table_re[i] - base_im * table_im[i];
      const float s = base_re * table_im[i] + base_im * table_re[i];
      const float previous_re = x[Stride * i];
      x[Stride * i] = previous_re * c - y[Stride * i] * s;
      y[Stride * i] = previous_re * s + y[Stride * i] * c;
    }
  }
}

AIRSUM_SIMD void rotate_interleaved(float* interleaved, std::size_t count, double phase_cycles,
                                    double cycles_per_sample) {
  rotate_strided<2>(interleaved, interleaved + 1, count, phase_cycles, cycles_per_sample);
}

AIRSUM_SIMD void rotate_split(float* re, float* im, std::size_t count, double phase_cycles,
                              double cycles_per_sample) {
  rotate_strided<1>(re, im, count, phase_cycles, cycles_per_sample);
}

}  // namespace

void rotate_phase(std::span<Sample> samples, double phase_cycles, double cycles_per_sample) {
  if (!samples.empty())
    rotate_interleaved(as_interleaved_floats(samples).data(), samples.size(), phase_cycles,
                       cycles_per_sample);
}

void rotate_phase(std::span<float> re, std::span<float> im, double phase_cycles,
                  double cycles_per_sample) {
  rotate_split(re.data(), im.data(), re.size(), phase_cycles, cycles_per_sample);
}

}  // namespace airsum::dsp
