// A channel trace, measured from the samples of tones.

#include <gtest/gtest.h>

#include "tests/support/channel_fixture.hpp"

namespace airsum::emulator {
namespace {

using namespace test;

TEST(ChannelTrace, GivesEachDeviceItsPathsInBothDirections) {
  ChannelSettings settings = make_ideal_channel();
  const std::vector<Sample> gains{{0.6F, 0}, {0, 0.8F}, {-0.5F, 0.1F}, {0.2F, 0.2F}};
  settings.trace = make_channel_trace(gains, 2, {3250e-9, 40e-9}, 1e-3);
  ChannelFixture fixture(settings);
  for (const int node_id : {1, 2}) {
    for (const double frequency : {-0.3, 0.07}) {
      const std::vector sent = make_tone(frequency, 200);
      const Sample expected = gains[2 * node_id - 2] * make_phasor(-32.5 * frequency) +
                              gains[2 * node_id - 1] * make_phasor(-0.4 * frequency);
      EXPECT_LT(std::abs(fixture.send(node_id, 0, sent)[100] / sent[100] - expected), 5e-3);
      EXPECT_LT(std::abs(fixture.send(0, node_id, sent)[100] / sent[100] - expected), 5e-3);
    }
  }
}

TEST(ChannelTrace, InterpolatesItsRowsAndReversesAtItsEnds) {
  // 40 ms of a path with a Doppler shift of 20 Hz, in rows 2 ms apart.
  ChannelSettings settings = make_ideal_channel();
  settings.sample_rate = 2e6;
  settings.trace = make_channel_trace(make_tone(0.04, 21, 1), 1, {0}, 2e-3);
  ChannelFixture fixture(settings);
  const std::vector received = fixture.send(1, 0, make_tone(0, 240'000));
  for (std::size_t n = 20; n + 20 < received.size(); ++n) {
    const double time_s = std::abs(std::remainder(static_cast<double>(n) / 2e6, 0.08));
    const bool is_in_end_row = time_s < 2e-3 || time_s > 38e-3;
    ASSERT_LT(std::abs(10.0F * received[n] - make_phasor(20 * time_s)),
              is_in_end_row ? 0.05 : 0.004)
        << n;
  }
}

}  // namespace
}  // namespace airsum::emulator
