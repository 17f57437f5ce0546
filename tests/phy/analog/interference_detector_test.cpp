#include <gtest/gtest.h>

#include "phy/analog/interference.hpp"
#include "tests/support/memory_radio.hpp"
#include "tests/support/numerologies.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

void add_white_noise(std::span<Sample> samples, double power, std::uint64_t seed) {
  add_scaled(as_interleaved_floats(samples), make_gaussian_vector(2 * samples.size(), seed),
             static_cast<float>(std::sqrt(power / 2)));
}

/// Returns the fraction of symbols that are flagged after `interfere(samples, seed)`. The symbols
/// have complex values, as with the iq mapping, and a power of kPeakPower.
double measure_flagged_fraction(const Numerology& numerology, double snr_db, int symbol_count,
                                const std::function<void(std::span<Sample>, int)>& interfere) {
  const double noise_power = kPeakPower / db_to_power(snr_db);
  InterferenceDetector detector({noise_power, noise_power});
  Ofdm ofdm(numerology);
  std::vector<Sample> samples(numerology.get_symbol_length());
  Spectrum values(numerology);
  double flagged_count = 0;
  for (int seed = 0; seed < symbol_count; ++seed) {
    ofdm.modulate_symbol(make_gaussian_spectrum(numerology, 1, seed), numerology.get_cp_length(),
                         samples);
    add_white_noise(
        samples, noise_power * numerology.get_fft_size() / numerology.get_active_subcarrier_count(),
        1'000'000 + seed);
    interfere(samples, seed);
    ofdm.demodulate_symbol(
        std::span(samples).subspan(numerology.get_window_start(), numerology.get_fft_size()),
        values);
    const Interference interference =
        detector.detect_interference(ofdm, samples, compute_mean_power(values), kPeakPower);
    flagged_count += interference == Interference::none ? 0 : 1;
  }
  return flagged_count / symbol_count;
}

TEST(InterferenceDetector, HasNoFalseAlarmsInNoise) {
  for (const Numerology& numerology : kNumerologies) {
    for (const double snr_db : {-10, 15, 50}) {
      EXPECT_EQ(
          measure_flagged_fraction(numerology, snr_db, 500, [](auto /*samples*/, int /*seed*/) {}),
          0)
          << format_numerology(numerology) << " snr_db=" << snr_db;
    }
  }
}

TEST(InterferenceDetector, DetectsAWidebandBurstInPartOfASymbol) {
  for (const Numerology& numerology : kNumerologies) {
    // The burst misses the cyclic prefix and its copy.
    EXPECT_EQ(measure_flagged_fraction(numerology, 30, 100,
                                       [](std::span<Sample> samples, int seed) {
                                         add_white_noise(samples.subspan(samples.size() / 3,
                                                                         samples.size() / 4),
                                                         kPeakPower, 2'000'000 + seed);
                                       }),
              1)
        << format_numerology(numerology);
  }
}

TEST(InterferenceDetector, DetectsNarrowbandInterferenceWithinTheActiveBand) {
  // A constant envelope whose phase repeats within 0.6 rad after one FFT period is missed.
  for (const double frequency : {-0.25, 0.02, 0.15}) {
    EXPECT_GT(measure_flagged_fraction(kDefaultNumerology, 25, 200,
                                       [=](std::span<Sample> samples, int seed) {
                                         add_gfsk_interferer(samples, std::sqrt(kPeakPower / 4),
                                                             frequency, Seed(seed));
                                       }),
              0.8)
        << frequency;
  }
}

TEST(InterferenceDetector, MeasuresIdleNoiseAroundABurst) {
  MemoryRadio radio(6UZ * 256);
  add_white_noise(radio.samples, 1e-4, 1);
  add_white_noise(std::span(radio.samples).subspan(300, 400), 1e-2, 2);
  Transceiver transceiver(kDefaultNumerology, radio);
  const NoiseLevels noise = measure_idle_noise(transceiver, 0, std::ssize(radio.samples));
  EXPECT_NEAR(noise.active_band / (1e-4 * 200 / 256), 1, 0.12);
  EXPECT_NEAR(noise.guard_band / (1e-4 * 200 / 256), 1, 0.25);
}

}  // namespace
}  // namespace airsum::phy
