#pragma once

#include <vector>

#include "core/buffer.hpp"
#include "core/random.hpp"
#include "core/vectors.hpp"
#include "phy/spectrum.hpp"

namespace airsum::test {

inline Buffer<float> make_gaussian_vector(std::size_t count, std::uint64_t seed) {
  Random random{Seed(seed)};
  Buffer<float> values(count);
  for (float& value : values) value = static_cast<float>(random.draw_normal());
  return values;
}

inline std::vector<Buffer<float>> make_gaussian_rows(int row_count, std::size_t count,
                                                     std::uint64_t seed) {
  std::vector<Buffer<float>> result(row_count);
  for (int k = 0; k < row_count; ++k) result[k] = make_gaussian_vector(count, 1000 * seed + k);
  return result;
}

inline phy::Spectrum make_gaussian_spectrum(const phy::Numerology& numerology, double variance,
                                            std::uint64_t seed) {
  Random random{Seed(seed)};
  phy::Spectrum spectrum(numerology);
  for (Sample& value : spectrum) value = Sample(random.draw_complex_normal() * std::sqrt(variance));
  return spectrum;
}

/// The frequency response of a single path.
inline phy::Spectrum make_path_response(const phy::Numerology& numerology, Sample gain,
                                        double delay_ticks) {
  phy::Spectrum response(numerology);
  for (int i = 0; i < numerology.get_active_subcarrier_count(); ++i)
    response[i] = gain * make_phasor(-numerology.get_subcarrier_offset(i) * delay_ticks /
                                     numerology.get_fft_size());
  return response;
}

/// Adds a frequency-shift-keyed tone with the symbol rate and deviation of Bluetooth at 10 MS/s.
inline void add_gfsk_interferer(std::span<Sample> samples, double amplitude,
                                double cycles_per_sample, Seed seed) {
  double phase_cycles = 0;
  double frequency_deviation = 0;
  for (std::size_t n = 0; n < samples.size(); ++n) {
    frequency_deviation =
        std::lerp(frequency_deviation, seed.generate_u64(n / 10) % 2 == 0 ? 0.016 : -0.016, 0.3);
    samples[n] += static_cast<float>(amplitude) *
                  make_phasor(phase_cycles += cycles_per_sample + frequency_deviation);
  }
}

inline double compute_nmse_db(std::span<const float> estimate, std::span<const float> reference) {
  return power_to_db(compute_squared_distance(estimate, reference) /
                     compute_squared_norm(reference));
}

inline double compute_sample_power(std::span<const Sample> samples) {
  return compute_squared_norm(as_interleaved_floats(samples)) / static_cast<double>(samples.size());
}

}  // namespace airsum::test
