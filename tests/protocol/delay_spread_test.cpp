// Rounds on a channel that is longer than the default cyclic prefix.

#include <gtest/gtest.h>

#include "tests/support/round_statistics.hpp"

namespace airsum::protocol {
namespace {

using namespace test;

config::Settings make_long_channel_settings(double delay_spread_ns) {
  config::Settings settings = ProtocolFixture::make_fading_settings(0);
  settings.link_budget.snr_db = 40;
  settings.channel.fading.delay_spread_ns = delay_spread_ns;
  return settings;
}

TEST(DelaySpread, OfOneMicrosecondEnlargesTheNumerology) {
  const RoundStatistics statistics = measure_rounds(make_long_channel_settings(1000), 5);
  EXPECT_EQ(statistics.dropped_count, 0);
  EXPECT_LT(statistics.median_nmse_db, -28);
  // An exponential profile of 10 ticks RMS falls by 20 dB in 46 ticks.
  for (const RoundResult& result : statistics.results)
    EXPECT_GT(result.decode_parameters.numerology.get_cp_length(), 46);
}

TEST(DelaySpread, OfAnOfficeKeepsTheDefaultNumerology) {
  const RoundStatistics statistics = measure_rounds(make_long_channel_settings(50), 5);
  EXPECT_EQ(statistics.dropped_count, 0);
  for (const RoundResult& result : statistics.results)
    EXPECT_TRUE(result.decode_parameters.numerology == phy::kDefaultNumerology);
}

TEST(DelaySpread, IsNamedBeyondTheLongestPrefix) {
  const RoundResult result = ProtocolFixture(make_long_channel_settings(4000)).run_round();
  ASSERT_FALSE(result.is_usable);
  EXPECT_EQ(result.failures.back().cause, FailureCause::delay_spread)
      << format_failures(result.failures);
}

}  // namespace
}  // namespace airsum::protocol
