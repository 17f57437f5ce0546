#include <gtest/gtest.h>

#include <mutex>

#include "tests/support/protocol_fixture.hpp"

namespace airsum::protocol {
namespace {

using namespace test;

/// Four Gaussian rows at 20 dB: 1 / (2 K omega).
constexpr double kNoiseLimitDb = -29.03;

TEST(Round, ReachesTheNoiseLimit) {
  ProtocolFixture fixture(ProtocolFixture::make_awgn_settings());
  for (int round = 0; round < 3; ++round) {
    const RoundResult result = fixture.run_round();
    ASSERT_TRUE(result.is_usable);
    EXPECT_TRUE(result.failures.empty() && result.frame_failures.empty());
    EXPECT_EQ(result.retransmitted_fraction, 0);
    EXPECT_EQ(result.doppler_hz, 0);
    EXPECT_NEAR(power_to_db(result.estimated_nmse.value_or(1)), fixture.compute_nmse_db(), 1);
    EXPECT_GT(fixture.compute_nmse_db(), kNoiseLimitDb - 0.2);
    EXPECT_LT(fixture.compute_nmse_db(), kNoiseLimitDb + 1);
  }
}

TEST(Round, ReachesTheNoiseLimitWithAnotherNumerology) {
  for (const auto csi_source : {config::CsiSource::sounding, config::CsiSource::reciprocity}) {
    auto settings = ProtocolFixture::make_awgn_settings();
    settings.protocol.numerology = {512, 48, 400};
    settings.csi_source = csi_source;
    ProtocolFixture fixture(settings);
    for (int round = 0; round < 2; ++round) {
      ASSERT_TRUE(fixture.run_round().failures.empty());
      EXPECT_NEAR(fixture.compute_nmse_db(), kNoiseLimitDb, 1.5);
    }
  }
}

TEST(Round, FailsWithoutPrecompensation) {
  auto settings = ProtocolFixture::make_awgn_settings();
  settings.devices = 8;
  settings.protocol.uses_precompensation = false;
  ProtocolFixture checked_fixture(settings);
  const RoundResult result = checked_fixture.run_round();
  EXPECT_FALSE(result.is_usable);
  EXPECT_EQ(result.failures.front().cause, FailureCause::phase_error);

  settings.check_tolerance = 100;
  // Without timing offsets, only the carrier phases cause the error.
  settings.channel.clock.timing_ns = 0;
  ProtocolFixture unchecked_fixture(settings);
  ASSERT_TRUE(unchecked_fixture.run_round().is_usable);
  EXPECT_GT(unchecked_fixture.compute_nmse_db(), -3);
}

TEST(Round, NoBurstExceedsPeakPowerAndTxStatsMatchTheSamples) {
  for (const std::size_t value_count : {1, 200, 30'000}) {
    auto settings = ProtocolFixture::make_awgn_settings(10);
    settings.channel.fading = {.delay_spread_ns = 150};
    settings.protocol.value_count = value_count;
    ProtocolFixture fixture(settings);
    std::array<double, 5> max_powers{};
    std::array<double, 5> energies{};
    for (int node_id = 0; node_id <= settings.devices; ++node_id) {
      fixture.get_radio(node_id).on_send = [&, node_id](Tick& /*start*/,
                                                        std::vector<Sample>& burst) {
        if (burst.empty()) return;
        max_powers[node_id] = std::max(max_powers[node_id], compute_sample_power(burst));
        energies[node_id] +=
            compute_sample_power(burst) * static_cast<double>(burst.size()) / phy::kPeakPower;
      };
    }
    for (int round = 0; round < 20; ++round) {
      energies = {};
      auto rows = make_gaussian_rows(settings.devices, value_count, round);
      std::ranges::fill(rows[0], 0);
      rows[0][round % value_count] = std::sqrt(static_cast<float>(value_count));
      ASSERT_TRUE(fixture.run_round(rows).is_usable);
      for (const DeviceId device_id : make_device_ids(settings.devices)) {
        const DeviceTxStats& tx_stats = fixture.get_network().get_device(device_id).get_tx_stats();
        ASSERT_NEAR((tx_stats.payload_energy + tx_stats.signalling_energy) /
                        energies[device_id.get_number()],
                    1, 1e-5);
      }
    }
    EXPECT_LE(std::ranges::max(max_powers), phy::kPeakPower);
    EXPECT_GT(max_powers[0], 0.99 * phy::kPeakPower);
    // Pilots are power-controlled, so only the weakest device's data comes close to the limit, in a
    // burst that is mostly data.
    if (value_count < 30'000) continue;
    EXPECT_GT(std::ranges::max(max_powers | std::views::drop(1)), 0.9 * phy::kPeakPower);
  }
}

TEST(Round, TracksMetricStepsOfHundredsOfDecibels) {
  ProtocolFixture fixture(ProtocolFixture::make_awgn_settings());
  for (const float factor : {1.0F, 1e-30F, 1e28F, 0.0F, 3e-3F}) {
    auto rows = make_gaussian_rows(4, 30'000, 1);
    for (auto& row : rows) scale_values(row, factor);
    const RoundResult result = fixture.run_round(rows);
    ASSERT_TRUE(result.is_usable && result.failures.empty()) << factor;
    if (factor == 0) {
      EXPECT_EQ(compute_squared_norm(fixture.mean), 0);
    } else {
      EXPECT_LT(fixture.compute_nmse_db(), kNoiseLimitDb + 1) << factor;
    }
  }
}

TEST(Round, DoesNotClassifyLowSnrAsAFault) {
  auto settings = ProtocolFixture::make_awgn_settings(-15);
  settings.protocol.value_count = 4000;
  ProtocolFixture fixture(settings);
  constexpr int kRoundCount = 15;
  double mean_nmse_db = 0;
  for (int round = 0; round < kRoundCount; ++round) {
    const RoundResult result = fixture.run_round();
    ASSERT_TRUE(result.is_usable && result.failures.empty() && result.frame_failures.empty());
    EXPECT_NEAR(fixture.compute_nmse_db(), kNoiseLimitDb + 35, 1);
    mean_nmse_db += fixture.compute_nmse_db() / kRoundCount;
  }
  EXPECT_NEAR(mean_nmse_db, kNoiseLimitDb + 35, 0.5);
}

TEST(Round, SendsLongSignalsInChunksWithoutSnrLoss) {
  for (const auto clocks : {emulator::ClockSource::shared, emulator::ClockSource::free}) {
    auto settings = ProtocolFixture::make_awgn_settings(-9);
    settings.power.scheme = control::Scheme::sci;  // This rule sends one grant per device
    settings.channel.clock.source = clocks;
    settings.protocol.value_count = 8000;
    ProtocolFixture fixture(settings);
    std::mutex mutex;
    Tick max_chunk_ticks = 0;
    std::array<int, 5> continued_counts{};  // Chunks that continue a nearly full one
    for (int node_id = 0; node_id <= settings.devices; ++node_id) {
      fixture.get_radio(node_id).on_send = [&, node_id, chunk_end = Tick{0}](
                                               Tick& start, std::vector<Sample>& burst) mutable {
        const std::scoped_lock lock(mutex);
        max_chunk_ticks = std::max(max_chunk_ticks, std::ssize(burst));
        continued_counts[node_id] += std::abs(start - chunk_end) <= 32 ? 1 : 0;
        chunk_end = std::ssize(burst) > hw::kMaxChunkSamples / 2 ? start + std::ssize(burst) : 0;
      };
    }
    const RoundResult result = fixture.run_round();
    ASSERT_TRUE(result.is_usable);
    EXPECT_GT(continued_counts[0], 0);
    EXPECT_GT(continued_counts[1], 0);
    EXPECT_LT(max_chunk_ticks, hw::kMaxChunkSamples + 16);
    EXPECT_NEAR(fixture.compute_nmse_db(), kNoiseLimitDb + 29, 1);
  }
}

TEST(Round, ReducesGainOnceForStrongSignals) {
  ProtocolFixture fixture(ProtocolFixture::make_awgn_settings(70));
  const double initial_gain_db = fixture.get_radio(0).get_rx_gain_db();
  ASSERT_TRUE(fixture.run_round().failures.empty());
  EXPECT_LT(fixture.compute_nmse_db(), -37);
  const double settled_gain_db = fixture.get_radio(0).get_rx_gain_db();
  EXPECT_LT(settled_gain_db, initial_gain_db - 35);
  ASSERT_TRUE(fixture.run_round().failures.empty());
  EXPECT_EQ(fixture.get_radio(0).get_rx_gain_db(), settled_gain_db);
}

TEST(Round, RaisesGainAboveQuantizationNoise) {
  ProtocolFixture fixture(ProtocolFixture::make_awgn_settings());
  for (int node_id = 0; node_id <= 4; ++node_id) fixture.get_radio(node_id).set_rx_gain_db(25);
  ASSERT_TRUE(fixture.run_round().is_usable);
  EXPECT_LT(fixture.compute_nmse_db(), kNoiseLimitDb + 1);
}

TEST(Round, AlignsClocksThatAreSeveralPrefixesApart) {
  auto settings = ProtocolFixture::make_awgn_settings();
  settings.channel.clock.timing_ns = 6000;
  ProtocolFixture fixture(settings);
  fixture.get_radio(2).on_send = [](Tick& start, std::vector<Sample>& /*burst*/) { start += 90; };
  ASSERT_TRUE(fixture.run_round().failures.empty());
  EXPECT_LT(fixture.compute_nmse_db(), kNoiseLimitDb + 1);
}

TEST(Round, IsDroppedWhenTheLeadIsBelowHostLatency) {
  auto settings = ProtocolFixture::make_awgn_settings();
  settings.radio.lead_ms = 0.9;
  ProtocolFixture fixture(settings);
  const RoundResult result = fixture.run_round();
  EXPECT_FALSE(result.is_usable);
  EXPECT_EQ(std::ssize(result.failures), 1 + settings.protocol.max_retries);
  EXPECT_EQ(result.failures.back().cause, FailureCause::late_burst);
}

TEST(Round, HasOneLevelThatFollowsCdaUnderBlockFading) {
  auto settings = ProtocolFixture::make_fading_settings(0);
  settings.channel.fading.delay_spread_ns = 0;
  settings.protocol.value_count = 200'000;
  constexpr double kPayloadTicks = 1000 * 288;
  ProtocolFixture fixture(settings);
  for (int round = 0; round < 7; ++round) {
    SCOPED_TRACE(round);
    auto rows = make_gaussian_rows(4, settings.protocol.value_count, round);
    std::array<double, 4> rms_values{};
    for (std::size_t index = 0; index < rows.size(); ++index) {
      scale_values(rows[index], 1 + 0.5F * static_cast<float>(index));
      rms_values[index] = std::sqrt(compute_squared_norm(rows[index]) / 200'000);
    }
    const RoundResult result = fixture.run_round(rows);
    ASSERT_TRUE(result.is_usable);
    EXPECT_GE(result.decode_parameters.runs.size(), 6);
    for (const phy::SymbolRun& run : result.decode_parameters.runs) ASSERT_EQ(run.gain, 1);

    double min_cap = std::numeric_limits<double>::infinity();
    for (const auto& [device_id, stats] : fixture.get_network().get_tx_stats()) {
      const double cap = stats.gain / rms_values.at(device_id.get_index());
      min_cap = std::min(min_cap, cap);
      // (41), from the energy of the transmitted samples.
      EXPECT_NEAR(power_to_db(stats.payload_energy / kPayloadTicks),
                  amplitude_to_db(result.level / cap), 0.1);
      EXPECT_NEAR(stats.amplitude / result.level, 1, 0.02);
    }
    // (42), within one timer slot and the error of a channel estimate.
    EXPECT_NEAR(amplitude_to_db(result.level / min_cap), -0.125, 0.125 + 0.2);
  }
}

TEST(Round, SpendsAtMostAThirdOfThePayloadEnergyOnSignalling) {
  auto settings = ProtocolFixture::make_fading_settings(0);
  settings.devices = 8;
  settings.protocol.value_count = 7850;
  ProtocolFixture fixture(settings);
  DeviceTxStats total;
  for (int round = 0; round < 50; ++round) {
    ASSERT_TRUE(fixture.run_round().is_usable);
    for (const auto& [device_id, stats] : fixture.get_network().get_tx_stats()) {
      total.payload_energy += stats.payload_energy;
      total.signalling_energy += stats.signalling_energy;
    }
  }
  EXPECT_LE(total.signalling_energy / total.payload_energy, 1.0 / 3);
}

}  // namespace
}  // namespace airsum::protocol
