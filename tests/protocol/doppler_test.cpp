// Rounds on a channel that changes while the payload is sent.

#include <gtest/gtest.h>

#include "tests/support/round_statistics.hpp"

namespace airsum::protocol {
namespace {

using namespace test;

/// A small CNN on radios like the B210: 2 MS/s and a lead time of 3 ms.
config::Settings make_slow_radio_settings(double doppler_hz) {
  config::Settings settings = ProtocolFixture::make_fading_settings(doppler_hz);
  settings.devices = 8;
  settings.protocol.value_count = 108'682;
  settings.channel.sample_rate = 2e6;
  settings.radio.lead_ms = 3;
  return settings;
}

TEST(Doppler, MeetsTheErrorAndAirTimeTargets) {
  struct Target {
    double doppler_hz;
    double max_nmse_db;
    double max_air_time_ratio;
  };
  for (const Target& target : {Target{5, -16, 2.5}, Target{20, -12, 4.5}}) {
    SCOPED_TRACE(target.doppler_hz);
    const RoundStatistics statistics =
        measure_rounds(make_slow_radio_settings(target.doppler_hz), 11);
    EXPECT_EQ(statistics.dropped_count, 0);
    EXPECT_LT(statistics.median_nmse_db, target.max_nmse_db);
    EXPECT_LT(statistics.median_air_time_ratio, target.max_air_time_ratio);
    EXPECT_GE(statistics.accurate_estimate_fraction, 0.9);
    EXPECT_NEAR(std::log2(statistics.median_doppler_hz / target.doppler_hz), 0, 1);
  }
}

TEST(Doppler, PipelinesFramesWithinTheLeadTime) {
  config::Settings settings = make_slow_radio_settings(20);
  settings.channel.sample_rate = 10e6;
  constexpr Tick kLeadTicks = 30'000;
  ProtocolFixture fixture(settings);
  int pipelined_count = 0;
  fixture.get_radio(1).on_send = [&, previous_start = -kLeadTicks](
                                     Tick& start, std::vector<Sample>& /*burst*/) mutable {
    pipelined_count += start - std::exchange(previous_start, start) < kLeadTicks / 2 ? 1 : 0;
  };
  ASSERT_TRUE(fixture.run_round().is_usable);
  EXPECT_GT(2 * pipelined_count, fixture.get_radio(1).send_count);
}

TEST(Doppler, DefersDataInFades) {
  const RoundStatistics statistics = measure_rounds(make_slow_radio_settings(20), 3);
  ASSERT_EQ(statistics.dropped_count, 0);
  // The weakest power is exponential, so without deferral 1 - exp(-0.1) = 9.5% of the symbols would
  // be over 10 dB below its mean. `gain` is the inverse of the level.
  double faded_fraction = 0;
  for (const RoundResult& result : statistics.results) {
    double symbol_count = 0;
    double power_sum = 0;
    for (const phy::SymbolRun& run : result.decode_parameters.runs) {
      symbol_count += run.symbol_count;
      power_sum += run.symbol_count / std::pow(run.gain, 2);
    }
    for (const phy::SymbolRun& run : result.decode_parameters.runs) {
      if (std::pow(run.gain, -2) < 0.1 * power_sum / symbol_count)
        faded_fraction += run.symbol_count / symbol_count / 3;
    }
  }
  EXPECT_LT(faded_fraction, 0.095 / 2);
}

TEST(Doppler, WorksWithEachFeedbackScheme) {
  for (const auto& [scheme, timer_scheme] : {std::pair{control::Scheme::cda_f, "slots"},
                                             {control::Scheme::cda_f, "backoff"},
                                             {control::Scheme::cda_plus, "slots"},
                                             {control::Scheme::sci, "slots"}}) {
    SCOPED_TRACE(testing::Message() << control::get_scheme_name(scheme) << " " << timer_scheme);
    config::Settings settings = ProtocolFixture::make_fading_settings(5);
    settings.protocol.value_count = 100'000;
    settings.power.scheme = scheme;
    settings.timer_scheme = timer_scheme;
    const RoundStatistics statistics = measure_rounds(settings, 5, 2);
    settings.doppler_hz = settings.channel.fading.doppler_hz = 0;
    EXPECT_EQ(statistics.dropped_count, 0);
    // Prediction and the level's back-off cost a few decibels over block fading.
    EXPECT_LT(statistics.median_nmse_db, measure_rounds(settings, 5, 2).median_nmse_db + 5);
    EXPECT_GE(statistics.accurate_estimate_fraction, 0.8);
  }
}

TEST(Doppler, WorksWithReciprocity) {
  config::Settings settings = ProtocolFixture::make_fading_settings(5);
  settings.protocol.value_count = 100'000;
  settings.csi_source = config::CsiSource::reciprocity;
  const RoundStatistics statistics = measure_rounds(settings, 5, 2);
  EXPECT_EQ(statistics.dropped_count, 0);
  EXPECT_LT(statistics.median_nmse_db, -14);
  EXPECT_GE(statistics.accurate_estimate_fraction, 0.8);
}

TEST(Doppler, IsNamedIfTheChannelCannotBePredicted) {
  // The lead time is 0.6 Doppler cycles.
  config::Settings settings = make_slow_radio_settings(200);
  settings.protocol.value_count = 8000;
  ProtocolFixture fixture(settings);
  const RoundResult result = fixture.run_round();
  ASSERT_FALSE(result.is_usable) << fixture.compute_nmse_db();
  EXPECT_EQ(result.failures.back().cause, FailureCause::doppler)
      << format_failures(result.failures);
}

}  // namespace
}  // namespace airsum::protocol
