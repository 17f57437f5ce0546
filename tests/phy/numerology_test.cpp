#include "phy/numerology.hpp"

#include <gtest/gtest.h>

#include "core/binary_archive.hpp"
#include "core/error.hpp"
#include "tests/support/numerologies.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

static_assert(!std::is_default_constructible_v<Numerology>);
static_assert(!std::is_default_constructible_v<Spectrum>);

std::string get_numerology_error(int fft_size, int cp_length, int active_subcarrier_count) {
  try {
    [[maybe_unused]] const Numerology numerology(fft_size, cp_length, active_subcarrier_count);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Numerology, RejectsUnsupportedDimensionsByName) {
  for (const int fft_size : {-256, 128, 384, 2048}) {
    EXPECT_EQ(get_numerology_error(fft_size, 32, 200),
              "invalid fft_size=" + std::to_string(fft_size) +
                  ": expected a power of two from 256 to 1024");
  }
  for (const int cp_length : {10, 65}) {
    EXPECT_EQ(
        get_numerology_error(256, cp_length, 200),
        "invalid cp_length=" + std::to_string(cp_length) + ": expected 11 to 64 for fft_size=256");
  }
  for (const int count : {184, 196, 208}) {
    EXPECT_EQ(get_numerology_error(256, 32, count),
              "invalid active_subcarrier_count=" + std::to_string(count) +
                  ": expected a multiple of 8 from 192 to 200 for fft_size=256");
  }
}

TEST(Numerology, NumbersSubcarriersSymmetricallyWithoutDc) {
  const Numerology numerology(512, 64, 376);
  EXPECT_EQ(numerology.get_subcarrier_offset(0), -188);
  EXPECT_EQ(numerology.get_subcarrier_offset(187), -1);
  EXPECT_EQ(numerology.get_subcarrier_offset(188), 1);
  EXPECT_EQ(numerology.get_subcarrier_offset(375), 188);
}

TEST(Spectrum, AssignmentCopiesSizeAndValues) {
  const Spectrum source(400, Sample(1, 2));
  Spectrum destination(kDefaultNumerology);
  destination = source;
  EXPECT_EQ(destination.size(), 400);
  EXPECT_EQ(destination[399], Sample(1, 2));
}

TEST(Spectrum, RejectsSizeAboveCapacity) {
  EXPECT_THROW(Spectrum(kMaxActiveSubcarrierCount + 1UZ), std::length_error);
}

TEST(Spectrum, SerializesValuesWithoutLength) {
  std::optional original = test::make_gaussian_spectrum(kDefaultNumerology, 1, 1);
  Archive writer;
  serialize_optional_spectrum(writer, original, kDefaultNumerology);
  const std::string bytes = writer.release_bytes();
  EXPECT_EQ(bytes.size(), 1 + 200 * 8);

  std::optional<Spectrum> restored;
  Archive reader(bytes);
  serialize_optional_spectrum(reader, restored, kDefaultNumerology);
  EXPECT_TRUE(restored == original);
}

TEST(Spectrum, DelayIsLinearPhase) {
  for (const Numerology& numerology : test::kNumerologies) {
    SCOPED_TRACE(test::format_numerology(numerology));
    Spectrum spectrum = make_unit_response(numerology);
    apply_delay(numerology, spectrum, 3.7);
    for (int i = 0; i < numerology.get_active_subcarrier_count(); ++i) {
      const Sample expected =
          make_phasor(-3.7 * numerology.get_subcarrier_offset(i) / numerology.get_fft_size());
      ASSERT_LT(std::abs(spectrum[i] - expected), 1e-6) << i;
    }
  }
}

}  // namespace
}  // namespace airsum::phy
