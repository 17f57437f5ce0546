#include "phy/sounding.hpp"

#include <gtest/gtest.h>

#include "tests/support/numerologies.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

TEST(Pilot, MatchesDocumentedSequence) {
  for (const Numerology& numerology : kNumerologies) {
    SCOPED_TRACE(format_numerology(numerology));
    const std::array expected_pilot_0{3, 1, 0, 3, 0, 1, 0, 3};
    const std::array expected_pilot_3{0, 2, 2, 0, 0, 2, 0, 3};
    for (std::size_t i = 0; i < expected_pilot_0.size(); ++i) {
      EXPECT_LT(
          std::abs(get_pilot(numerology, 0)[i] - make_phasor((2 * expected_pilot_0[i] + 1) / 8.0)),
          1e-6);
      EXPECT_LT(
          std::abs(get_pilot(numerology, 3)[i] - make_phasor((2 * expected_pilot_3[i] + 1) / 8.0)),
          1e-6);
    }
  }
}

TEST(SoundingFormat, SeparatesSixtyFourDevicesAcross60Db) {
  for (const Numerology& numerology : kNumerologies) {
    SCOPED_TRACE(format_numerology(numerology));
    const SoundingFormat sounding{kMaxDevices, 1};
    const auto get_gain = [](int participant_index) {
      return static_cast<float>(db_to_amplitude(-participant_index * 0.95));
    };
    const auto get_delay_ticks = [](int participant_index) { return 3 * participant_index - 100; };
    Ofdm ofdm(numerology);
    std::vector<Sample> burst(sounding.get_duration_ticks(numerology));
    std::vector<Sample> rx_samples(sounding.get_duration_ticks(numerology) +
                                   numerology.get_fft_size());
    for (int participant_index = 0; participant_index < kMaxDevices; ++participant_index) {
      for (int chip = 0; chip < sounding.get_chip_count(); ++chip) {
        const std::span chip_samples = std::span(burst).subspan(
            chip * sounding.get_chip_ticks(numerology), sounding.get_chip_ticks(numerology));
        ofdm.modulate_symbol(get_pilot(numerology, 1 + participant_index),
                             SoundingFormat::get_guard_ticks(numerology), chip_samples);
        if (SoundingFormat::is_chip_inverted(participant_index, chip))
          scale_values(as_interleaved_floats(chip_samples), -1);
      }
      add_scaled(as_interleaved_floats(
                     std::span(rx_samples)
                         .subspan(128 + get_delay_ticks(participant_index), burst.size())),
                 as_interleaved_floats(burst), get_gain(participant_index));
    }
    std::vector<Spectrum> chips(sounding.get_chip_count(), Spectrum(numerology));
    for (int chip = 0; chip < sounding.get_chip_count(); ++chip) {
      ofdm.demodulate_symbol(std::span(rx_samples)
                                 .subspan(128 + sounding.get_window_offset(numerology, chip),
                                          numerology.get_fft_size()),
                             chips[chip]);
    }
    despread_chips(chips);
    const SoundingResult result = estimate_uplinks(numerology, sounding, chips);
    for (int participant_index = 0; participant_index < kMaxDevices; ++participant_index) {
      const Spectrum expected =
          make_path_response(numerology, get_gain(participant_index) * std::sqrt(float{kPeakPower}),
                             get_delay_ticks(participant_index));
      EXPECT_LT(compute_nmse_db(as_interleaved_floats(result.estimates[participant_index].response),
                                as_interleaved_floats(expected)),
                -55)
          << participant_index;
    }
  }
}

}  // namespace
}  // namespace airsum::phy
