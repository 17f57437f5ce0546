#include "phy/spectrum.hpp"

#include <format>
#include <stdexcept>

#include "core/binary_archive.hpp"
#include "core/vectors.hpp"
#include "phy/subcarrier_kernels.hpp"

namespace airsum::phy {

void Spectrum::throw_invalid_size(std::size_t size) {
  throw std::length_error(std::format("invalid spectrum size={}: expected at most {}", size,
                                      kMaxActiveSubcarrierCount));
}

void serialize(Archive& archive, Spectrum& spectrum) {
  for (float& component : as_interleaved_floats(spectrum)) archive(component);
}

void serialize_optional_spectrum(Archive& archive, std::optional<Spectrum>& spectrum,
                                 const Numerology& numerology) {
  bool has_value = spectrum.has_value();
  archive(has_value);
  if (!has_value) return spectrum.reset();
  archive(spectrum ? *spectrum : spectrum.emplace(numerology));
}

void apply_delay(const Numerology& numerology, Spectrum& spectrum, double delay_ticks) {
  // Each phasor is a coarse factor times a fine factor, which shortens the dependency chain.
  constexpr int kFineStepCount = 10;
  const int count = numerology.get_active_subcarrier_count();
  const std::complex<double> step =
      std::polar(1.0, -kTwoPi * delay_ticks / numerology.get_fft_size());
  std::array<std::complex<double>, kFineStepCount> fine{step};
  for (int n = 1; n < kFineStepCount; ++n) fine[n] = fine[n - 1] * step;
  Spectrum phasors = Spectrum::make_for_overwrite(count);
  std::complex<double> coarse = 1;
  const auto fill_block = [&](int first, int block_size) {
    for (int n = 0; n < block_size; ++n) {
      const Sample phasor(coarse * fine[n]);
      phasors[first + n] = phasor;
      phasors[count - 1 - first - n] = std::conj(phasor);
    }
    coarse *= fine.back();
  };
  int first = count / 2;
  for (; first + kFineStepCount <= count; first += kFineStepCount)
    fill_block(first, kFineStepCount);
  fill_block(first, count - first);
  spectrum = multiply_elementwise(spectrum, phasors);
}

Spectrum multiply_elementwise(const Spectrum& a, const Spectrum& b) {
  Spectrum result = Spectrum::make_for_overwrite(a.size());
  multiply_interleaved(a.size(), as_interleaved_floats(a).data(), as_interleaved_floats(b).data(),
                       as_interleaved_floats(result).data());
  return result;
}

Spectrum remove_pilot(const Spectrum& rx_symbols, const Spectrum& pilot) {
  Spectrum response = Spectrum::make_for_overwrite(pilot.size());
  for (std::size_t i = 0; i < pilot.size(); ++i) response[i] = rx_symbols[i] * std::conj(pilot[i]);
  return response;
}

double compute_mean_power(const Spectrum& spectrum) {
  return compute_squared_norm(as_interleaved_floats(spectrum)) /
         static_cast<double>(spectrum.size());
}

std::complex<double> estimate_complex_gain(const Spectrum& spectrum, const Spectrum& reference) {
  std::complex<double> sum;
  for (std::size_t i = 0; i < spectrum.size(); ++i) sum += spectrum[i] * std::conj(reference[i]);
  return sum / (static_cast<double>(spectrum.size()) * compute_mean_power(reference));
}

}  // namespace airsum::phy
