// Rounds that share the band with Wi-Fi or Bluetooth.

#include <gtest/gtest.h>

#include "tests/support/round_statistics.hpp"

namespace airsum::protocol {
namespace {

using namespace test;

class Coexistence
    : public testing::TestWithParam<std::tuple<emulator::InterferenceKind, phy::Mapping>> {};

TEST_P(Coexistence, CostsAtMostTwoDecibelsAndHalfTheAirTime) {
  config::Settings settings = ProtocolFixture::make_fading_settings(0);
  settings.protocol.value_count = 100'000;
  settings.protocol.mapping = std::get<phy::Mapping>(GetParam());
  const RoundStatistics reference = measure_rounds(settings, 3, 3);
  settings.channel.interference.kind = std::get<emulator::InterferenceKind>(GetParam());
  const RoundStatistics statistics = measure_rounds(settings, 3, 3);

  EXPECT_EQ(statistics.dropped_count, 0);
  EXPECT_LT(statistics.median_nmse_db, reference.median_nmse_db + 2);
  EXPECT_LT(statistics.median_air_time_ratio, 1.5 * reference.median_air_time_ratio);
  EXPECT_GE(statistics.accurate_estimate_fraction, 0.85);
  const auto names_interference = [](const RoundResult& result) {
    return std::ranges::contains(result.frame_failures,
                                 AttemptFailure{0, FailureCause::interference});
  };
  EXPECT_GE(std::ranges::count_if(statistics.results, names_interference), 3);
  EXPECT_EQ(std::ranges::count_if(reference.results, names_interference), 0);
}

TEST(OccupiedBand, IsNamedAsInterference) {
  config::Settings settings = ProtocolFixture::make_awgn_settings();
  settings.protocol.value_count = 2000;
  settings.channel.interference.kind = emulator::InterferenceKind::wifi;
  settings.channel.interference.inr_db = 60;
  settings.channel.interference.duty_cycle = 0.9;
  const RoundResult result = ProtocolFixture(settings).run_round();
  ASSERT_FALSE(result.is_usable);
  EXPECT_EQ(format_failure(result.failures.back()),
            format_failure({0, FailureCause::interference}));
}

INSTANTIATE_TEST_SUITE_P(BothMappings, Coexistence,
                         testing::Combine(testing::Values(emulator::InterferenceKind::wifi,
                                                          emulator::InterferenceKind::bluetooth),
                                          testing::Values(phy::Mapping::real, phy::Mapping::iq)));

}  // namespace
}  // namespace airsum::protocol
