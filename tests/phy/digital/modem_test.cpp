#include "phy/digital/modem.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "tests/support/memory_radio.hpp"
#include "tests/support/numerologies.hpp"

namespace airsum::phy {
namespace {

TEST(Modem, BlockRoundTripsOnlyWithItsScramblingKey) {
  std::vector<std::uint8_t> bytes(200);
  std::ranges::iota(bytes, 0);
  for (const Numerology& numerology : test::kNumerologies) {
    for (McsIndex mcs = 0; mcs <= kQpskMcs + 3; ++mcs) {
      SCOPED_TRACE(test::format_numerology(numerology) + " mcs=" + std::to_string(mcs));
      test::MemoryRadio radio(Modem::get_block_ticks(numerology, bytes.size(), mcs));
      Modem modem(numerology, radio, 0);
      modem.send_block(0, mcs, 7, bytes, false);
      std::vector<std::uint8_t> received(bytes.size());
      EXPECT_FALSE(modem.receive_block(0, mcs, 8, received));
      EXPECT_TRUE(modem.receive_block(0, mcs, 7, received));
      EXPECT_EQ(received, bytes);
    }
  }
}

TEST(Modem, ControlPacketReportsPayloadAndDelay) {
  const Packet packet{1, 2, 3, 4, 5, 6, 7, 8};
  for (const Numerology& numerology : test::kNumerologies) {
    SCOPED_TRACE(test::format_numerology(numerology));
    test::MemoryRadio radio(20'000);
    Modem modem(numerology, radio, 0);
    modem.send_control_packet(105, kHeaderPilot, packet);
    const auto received =
        modem.receive_control_packet(100, kHeaderPilot).value_or(Modem::ControlPacket{});
    EXPECT_EQ(received.payload, packet);
    EXPECT_EQ(received.delay_ticks, 5);
  }
}

}  // namespace
}  // namespace airsum::phy
