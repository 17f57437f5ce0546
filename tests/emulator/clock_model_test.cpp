#include <gtest/gtest.h>

#include "tests/support/channel_fixture.hpp"

namespace airsum::emulator {
namespace {

using namespace test;

ChannelSettings make_free_running_settings(double ppm, double allan_deviation) {
  ChannelSettings settings = make_ideal_channel();
  settings.clock.source = ClockSource::free;
  settings.clock.ppm = ppm;
  settings.clock.allan_deviation = allan_deviation;
  return settings;
}

/// The frequency of a tone at the receiving node, in cycles per sample.
double measure_received_frequency(ChannelFixture& fixture, double sent) {
  const std::vector received = fixture.send(1, 0, make_tone(sent, 100'000));
  std::complex<double> correlation;
  for (std::size_t n = 1000; n < 99'000; ++n) {
    correlation += received[n + 16] * std::conj(received[n] * make_phasor(16 * sent));
  }
  return sent + std::arg(correlation) / kTwoPi / 16;
}

/// Returns the fractional error of the carrier, and expects the sample clock to have the same.
double measure_common_frequency_error(ChannelFixture& fixture) {
  const double carrier_error = measure_received_frequency(fixture, 0) * 10e6 / 2.45e9;
  const double tone_spacing =
      measure_received_frequency(fixture, 0.25) - measure_received_frequency(fixture, -0.25);
  EXPECT_NEAR(tone_spacing / 0.5 - 1, carrier_error, 0.1e-6);
  return carrier_error;
}

TEST(ClockModel, CarrierAndSampleClockShareFrequencyError) {
  double max_error = 0;
  for (int seed = 1; seed <= 12; ++seed) {
    ChannelFixture fixture(make_free_running_settings(20, 0), seed);
    max_error = std::max(max_error, std::abs(measure_common_frequency_error(fixture)));
    EXPECT_GT(std::abs(fixture.channel_emulator.convert_tick(1, 0, 0)), 100'000);
  }
  EXPECT_GT(max_error, 15e-6);
  EXPECT_LT(max_error, 40e-6);
}

TEST(ClockModel, AllanDeviationMatchesWhiteFrequencyNoise) {
  constexpr std::size_t kTicksPerMs = 10'000;
  ChannelFixture fixture(make_free_running_settings(0, 1e-9));
  const std::vector sent = fixture.transmit(1, make_tone(0, 400 * kTicksPerMs));
  for (const std::size_t ms : {1, 4}) {
    double squares = 0;
    double count = 0;
    for (std::size_t n = 0, lag = ms * kTicksPerMs; n + 2 * lag < sent.size();
         n += kTicksPerMs / 4, ++count) {
      const double cycles =
          std::arg(sent[n + 2 * lag] * sent[n] * std::conj(sent[n + lag] * sent[n + lag])) / kTwoPi;
      squares += std::pow(cycles / 2.45e9 / (1e-3 * static_cast<double>(ms)), 2) / 2;
    }
    EXPECT_NEAR(std::sqrt(squares / count * static_cast<double>(ms)), 1e-9, 0.15e-9);
  }
}

/// The phase of node 1's carrier at its antenna, in cycles.
double measure_carrier_cycles(ChannelFixture& fixture, double time_s) {
  fixture.start = std::llround(time_s * 10e6);
  return std::arg(fixture.transmit(1, make_tone(0, 1)).front()) / kTwoPi;
}

TEST(ClockModel, DefaultAllanDeviationMatchesAMeasuredUsrp) {
  // A low carrier keeps the second difference of the phase within half a cycle.
  ChannelSettings settings = make_ideal_channel();
  settings.clock = {.source = ClockSource::free, .jitter_deg = 0, .carrier_hz = 1e7};
  constexpr int kSeedCount = 600;
  for (const double tau_s : {0.1, 0.3, 1.0, 5.0}) {
    double variance = 0;
    for (int seed = 0; seed < kSeedCount; ++seed) {
      ChannelFixture fixture(settings, seed);
      const double start_s =
          fixture.channel_emulator.get_front_end(1).get_clock().to_local_tick(1e5) / 10e6;
      const auto measure = [&](int n) {
        return measure_carrier_cycles(fixture, start_s + n * tau_s);
      };
      const double cycles = std::remainder(measure(2) - 2 * measure(1) + measure(0), 1);
      variance += std::pow(cycles / 1e7 / tau_s, 2) / 2 / kSeedCount;
    }
    // White FM, random-walk FM, and a drift that is uniform up to 0.05 ppm in 300 s.
    const double expected = 1e-21 / tau_s + 4e-20 * tau_s + std::pow(0.05e-6 / 300 * tau_s, 2) / 6;
    EXPECT_NEAR(std::sqrt(variance / expected), 1, 0.08) << tau_s;
  }
}

TEST(ClockModel, WarmUpDecaysExponentially) {
  ChannelSettings settings = make_free_running_settings(0, 0);
  settings.clock.warmup_ppm = 0.05;
  double max_error_ppm = 0;
  for (int seed = 0; seed < 30; ++seed) {
    ChannelFixture fixture(settings, seed);
    const double epoch_s =
        fixture.channel_emulator.get_front_end(1).get_clock().to_local_tick(0) / 10e6;
    const auto measure_error_ppm = [&](double time_s) {
      const double first_cycles = measure_carrier_cycles(fixture, epoch_s + time_s);
      return std::remainder(measure_carrier_cycles(fixture, epoch_s + time_s + 1e-3) - first_cycles,
                            1) /
             2.45;
    };
    EXPECT_NEAR(measure_error_ppm(300.001), measure_error_ppm(0.001) / std::numbers::e, 1e-5);
    max_error_ppm = std::max(max_error_ppm, std::abs(measure_error_ppm(0.001)));
  }
  EXPECT_NEAR(max_error_ppm, 0.047, 0.003);
}

TEST(ClockModel, DriftActsOnCarrierAndSampleClockAlike) {
  for (const bool is_warm_up : {true, false}) {
    ChannelSettings settings = make_free_running_settings(0, 0);
    settings.clock.warmup_ppm = is_warm_up ? 2 : 0;
    settings.clock.warmup_s = 1e4;
    settings.clock.random_walk_deviation = is_warm_up ? 0 : 1e-8;
    double max_error = 0;
    for (int seed = 1; seed <= 4; ++seed) {
      ChannelFixture fixture(settings, seed);
      fixture.start = ms_to_ticks(4e6, 10e6);
      max_error = std::max(max_error, std::abs(measure_common_frequency_error(fixture)));
    }
    EXPECT_GT(max_error, 0.7e-6);
  }
}

TEST(ClockModel, PhaseWandersSlowlyOnASharedReference) {
  ChannelSettings settings = make_ideal_channel();
  settings.clock.wander_deg = ClockSettings().wander_deg;
  constexpr int kSeedCount = 1000;
  // The correlation of linearly interpolated knots is a cubic B-spline of the lag.
  for (const auto& [lag_s, correlation] :
       {std::pair(1.0, 1 - 1.5e-2 + 0.75e-3), {10.0, 0.25}, {20.0, 0.0}}) {
    double variance = 0;
    for (int seed = 0; seed < kSeedCount; ++seed) {
      ChannelFixture fixture(settings, seed);
      const std::complex first_gain = fixture.measure_gain(1, 0);
      fixture.start = std::llround(lag_s * 10e6);
      variance +=
          std::pow(radians_to_degrees(std::arg(fixture.measure_gain(1, 0) / first_gain)), 2) /
          kSeedCount;
    }
    // The change of the difference between two nodes with 2 degrees each.
    EXPECT_NEAR(variance / (4 * 2 * 2 * (1 - correlation)), 1, 0.15) << lag_s;
  }
}

}  // namespace
}  // namespace airsum::emulator
