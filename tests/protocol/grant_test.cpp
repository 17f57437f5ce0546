#include "protocol/feedback/grant.hpp"

#include "phy/analog/cyclic_shift.hpp"
#include "phy/sounding.hpp"
#include "protocol/feedback/slot_detection.hpp"
#include "tests/support/property.hpp"
#include "tests/support/signals.hpp"

namespace airsum::protocol {
namespace {

using namespace test;
using control::SlotWindow;

constexpr phy::Numerology kGrantNumerology = phy::kDefaultNumerology;

TEST(Grant, HasTheDocumentedByteLayout) {
  // The attempt, the round, the timer and the level: -19.75 * 256 = -5056 = 0xFFEC40.
  EXPECT_EQ(Grant::from_level_db(0x0A0B, -19.75).to_packet({0x0207, 1}),
            (phy::Packet{1, 0x02, 0x07, 0x0A, 0x0B, 0xFF, 0xEC, 0x40}));
}

TEST(ControlPacket, EncodesToTheDocumentedCodeword) {
  const std::array words{0x000000, 0x769100, 0x000000, 0x7127FF,
                         0x3CAEC4, 0xCDF064, 0x18A0D2, 0xAEB5F9};
  const auto spectrum =
      phy::PacketCodec(kGrantNumerology).encode(phy::Packet{0, 1, 0, 0, 7, 0xFF, 0xEC, 0x40});
  for (int word = 0; word < 8; ++word) {
    for (int bit = 0; bit < 24; ++bit) {
      const int subcarrier = 4 + 8 * bit + word;
      const float sign = (words[word] >> (23 - bit) & 1) != 0 ? -1 : 1;
      ASSERT_EQ(spectrum[subcarrier], sign * phy::get_pilot(kGrantNumerology, 0)[subcarrier])
          << word << " " << bit;
    }
  }
}

AIRSUM_PROPERTY(Grant, DecodesThroughANullAndOnlyForItsAttemptId,
                (std::uint32_t round, std::uint8_t attempt)) {
  const double level_db = generate_in_range(-1'200'000, 1'200'000) / 1000.0;
  const Grant grant =
      Grant::from_level_db(static_cast<std::uint16_t>(generate_in_range(0, UINT16_MAX)), level_db);
  RC_ASSERT(grant.get_level_db() <= level_db);
  phy::PacketCodec codec(kGrantNumerology);
  phy::Spectrum rx_symbols = codec.encode(grant.to_packet({round, attempt}));
  const int first_subcarrier =
      generate_in_range(0, kGrantNumerology.get_active_subcarrier_count() - 24);
  for (int subcarrier = first_subcarrier; subcarrier < first_subcarrier + 24; ++subcarrier)
    rx_symbols[subcarrier] = -rx_symbols[subcarrier];

  const phy::Packet packet = codec.decode(rx_symbols, phy::make_unit_response(kGrantNumerology))
                                 .value_or(phy::Packet{0xFF});
  RC_ASSERT(bool(Grant::from_packet(packet, {round, attempt}) == grant));
  RC_ASSERT(!Grant::from_packet(packet, {round + 1, attempt}).has_value());
  RC_ASSERT(!Grant::from_packet(packet, {round, std::uint8_t(attempt + 1)}).has_value());
}

TEST(Grant, IsNotDecodedFromNoiseOrZeros) {
  phy::PacketCodec codec(kGrantNumerology);
  for (int seed = 0; seed < 2000; ++seed)
    ASSERT_FALSE(codec.decode(make_gaussian_spectrum(kGrantNumerology, 1, seed),
                              phy::make_unit_response(kGrantNumerology)));
  EXPECT_FALSE(
      codec.decode(phy::Spectrum(kGrantNumerology), phy::make_unit_response(kGrantNumerology)));
}

TEST(Timer, DetectsOneDeviceAdjacentToAFullSlot) {
  phy::Spectrum amplitudes = make_gaussian_spectrum(kGrantNumerology, 0.01, 1);
  amplitudes[40] += 1;
  amplitudes[41] += 63;
  EXPECT_EQ(find_earliest_slot(amplitudes, 1), 40);
}

TEST(Timer, RejectsEmptySlotsAndHighNoise) {
  EXPECT_FALSE(find_earliest_slot(make_gaussian_spectrum(kGrantNumerology, 0.01, 1), 1));
  EXPECT_FALSE(find_earliest_slot(make_gaussian_spectrum(kGrantNumerology, 0.2, 1), 1));
}

AIRSUM_PROPERTY(Timer, ReachesAnyCapInThreePasses, ()) {
  const double cap_db = generate_in_range(-1'000'000, 1'000'000) / 1000.0;
  SlotWindow window = SlotWindow::make_centered(generate_in_range(-1000, 1000), 0.25);
  TimerResult result;
  for (int pass = 0; pass < 3 && !result.is_complete; ++pass) {
    result = evaluate_earliest_slot(window, window.get_slot(cap_db), 0.25);
    window = result.next_window.value_or(window);
  }
  RC_ASSERT(result.is_complete);
  RC_ASSERT(result.min_cap_db.value_or(NAN) <= cap_db);
  RC_ASSERT(result.min_cap_db.value_or(NAN) > cap_db - 0.25);
}

}  // namespace
}  // namespace airsum::protocol
