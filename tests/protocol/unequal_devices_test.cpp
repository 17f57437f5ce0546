// Rounds in which one device is far weaker than the others, or silent.

#include <gtest/gtest.h>

#include "tests/support/round_statistics.hpp"

namespace airsum::protocol {
namespace {

using namespace test;

void silence_device(ProtocolFixture& fixture, int node_id) {
  fixture.get_radio(node_id).on_send = [](Tick& /*start*/, std::vector<Sample>& burst) {
    burst.clear();
  };
}

TEST(UnequalDevices, ReachTheNoiseLimitOfTheWeakestAcross59Db) {
  config::Settings settings = ProtocolFixture::make_awgn_settings(69);
  const double farthest_m = std::pow(10, 5.9 / settings.link_budget.path_loss_exponent);
  settings.link_budget.distances_m = {1, 3, 10, farthest_m};
  settings.backhaul.min_devices = settings.devices;
  config::resolve_settings(settings);
  const RoundStatistics statistics = measure_rounds(settings, 3, 2);
  EXPECT_EQ(statistics.dropped_count, 0);
  // 1 / (2 K omega) at 10 dB, plus the in-band noise of the strongest device's 12-bit DACs.
  const double dac_noise = 2 * std::pow(1.0 / 2048, 2) / 12 * 200 / 256 / phy::kPeakPower;
  EXPECT_NEAR(statistics.median_nmse_db,
              power_to_db((1 + dac_noise * db_to_power(69)) / (2 * 4 * 10)), 1.5);
}

TEST(UnequalDevices, ASilentDeviceIsExcludedFromTheMean) {
  config::Settings settings = ProtocolFixture::make_awgn_settings();
  settings.backhaul.min_devices = 3;
  ProtocolFixture fixture(settings);
  silence_device(fixture, 3);
  const std::vector rows = make_gaussian_rows(4, settings.protocol.value_count, 1);
  const RoundResult result = fixture.run_round(rows);
  ASSERT_TRUE(result.is_usable);
  EXPECT_EQ(format_failures(result.failures), format_failure({3, FailureCause::low_snr}));
  EXPECT_EQ(result.excluded_devices, std::vector{DeviceId(3)});
  EXPECT_EQ(result.senders, (std::vector{DeviceId(1), DeviceId(2), DeviceId(4)}));
  Buffer<float> expected_mean;
  compute_row_mean(std::vector<RowView>{rows[0], rows[1], rows[3]}, expected_mean);
  EXPECT_LT(compute_nmse_db(fixture.mean, expected_mean), -power_to_db(2 * 3 * 100) + 1);

  fixture.get_radio(3).on_send = nullptr;
  EXPECT_EQ(fixture.run_round().senders.size(), 4);
  EXPECT_LT(fixture.compute_nmse_db(), -28);
}

TEST(UnequalDevices, ADeviceThatFallsSilentDuringTheFramesIsExcluded) {
  config::Settings settings = ProtocolFixture::make_awgn_settings();
  settings.backhaul.min_devices = 3;
  ProtocolFixture fixture(settings);
  fixture.get_radio(4).on_send = [sent_ticks = 0UZ](Tick& /*start*/,
                                                    std::vector<Sample>& burst) mutable {
    sent_ticks += burst.size();
    if (sent_ticks > 30'000) burst.clear();
  };
  const std::vector rows = make_gaussian_rows(4, settings.protocol.value_count, 1);
  const RoundResult result = fixture.run_round(rows);
  ASSERT_TRUE(result.is_usable);
  EXPECT_EQ(result.excluded_devices, std::vector{DeviceId(4)});
  // The first frames included its row, and must not remain in the sum.
  Buffer<float> expected_mean;
  compute_row_mean(std::vector<RowView>{rows[0], rows[1], rows[2]}, expected_mean);
  EXPECT_LT(compute_nmse_db(fixture.mean, expected_mean), -power_to_db(2 * 3 * 100) + 1);
}

TEST(UnequalDevices, ASilentDeviceDropsTheRoundIfTooFewWouldRemain) {
  config::Settings settings = ProtocolFixture::make_awgn_settings();
  settings.backhaul.min_devices = 4;
  ProtocolFixture fixture(settings);
  silence_device(fixture, 3);
  const RoundResult result = fixture.run_round();
  EXPECT_FALSE(result.is_usable);
  EXPECT_EQ(format_failures(result.failures), format_failure({3, FailureCause::low_snr}));
  EXPECT_TRUE(result.excluded_devices.empty());
  EXPECT_TRUE(fixture.mean.empty());
}

}  // namespace
}  // namespace airsum::protocol
