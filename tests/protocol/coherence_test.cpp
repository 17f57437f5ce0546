// Aggregation with free clocks, and with reciprocity instead of a sounding.

#include <gtest/gtest.h>

#include "dsp/rotation.hpp"
#include "tests/support/round_statistics.hpp"

namespace airsum::protocol {
namespace {

using namespace test;
using Burst = std::vector<Sample>;

/// The noise limit of 4 devices at 20 dB, plus a margin of 3 dB.
constexpr double kMaxErrorDb = -29 + 3;

config::Settings make_free_clock_settings() {
  config::Settings settings = ProtocolFixture::make_awgn_settings();
  settings.channel.clock.source = emulator::ClockSource::free;
  return settings;
}

config::Settings make_reciprocity_settings(int device_count = 4) {
  config::Settings settings = ProtocolFixture::make_awgn_settings();
  settings.csi_source = config::CsiSource::reciprocity;
  settings.devices = device_count;
  return settings;
}

/// Expects every usable round to be within kMaxErrorDb, and the last to be usable. Returns the
/// number of failed attempts and of causes of lost frames.
std::size_t run_rounds(ProtocolFixture& fixture, int round_count) {
  std::size_t failure_count = 0;
  for (int round = 1; round <= round_count; ++round) {
    const RoundResult result = fixture.run_round();
    failure_count += result.failures.size() + result.frame_failures.size();
    EXPECT_TRUE(result.is_usable || round < round_count) << format_failure(result.failures.back());
    EXPECT_TRUE(!result.is_usable || fixture.compute_nmse_db() < kMaxErrorDb)
        << fixture.compute_nmse_db();
  }
  return failure_count;
}

TEST(FreeClocks, StaySynchronizedWithoutRetries) {
  for (const double ppm : {0.0, 2.0, 50.0}) {
    config::Settings settings = make_free_clock_settings();
    settings.channel.clock.ppm = ppm;
    ProtocolFixture fixture(settings);
    EXPECT_EQ(run_rounds(fixture, 8), 0) << ppm;
  }
}

TEST(FreeClocks, ResynchronizeAfterTimeStep) {
  ProtocolFixture fixture(make_free_clock_settings());
  run_rounds(fixture, 2);
  fixture.get_radio(2).clock_lag_ticks = 7777;
  run_rounds(fixture, 3);
}

TEST(FreeClocks, ResynchronizeAfterFrequencyStep) {
  for (const double offset_hz : {60.0, 400.0, 3000.0}) {
    SCOPED_TRACE(offset_hz);
    ProtocolFixture fixture(make_free_clock_settings());
    run_rounds(fixture, 2);
    fixture.get_radio(3).cfo_cycles_per_tick = offset_hz / 10e6;
    run_rounds(fixture, 4);
  }
}

TEST(FreeClocks, RecoverFromAMissedGrant) {
  ProtocolFixture fixture(make_free_clock_settings());
  run_rounds(fixture, 1);
  // A device captures the beacon, and then only grants.
  int grant_capture_count = 0;
  fixture.get_radio(1).on_capture = [&, has_beacon = false](std::span<Sample> samples) mutable {
    if (std::exchange(has_beacon, true) && ++grant_capture_count <= 2)
      std::ranges::fill(samples, Sample());
    return hw::Fault::none;
  };
  const RoundResult result = fixture.run_round();
  EXPECT_GT(grant_capture_count, 2);
  ASSERT_TRUE(result.is_usable);
  EXPECT_EQ(format_failures(result.frame_failures), "device 1 missed the grant");
  EXPECT_LT(fixture.compute_nmse_db(), kMaxErrorDb);
}

TEST(FreeClocks, RepeatASingleFrameThatHasMuchPhaseNoise) {
  config::Settings settings = make_free_clock_settings();
  settings.devices = 2;
  settings.protocol.value_count = 2000;
  settings.radio.lead_ms = 20;
  ProtocolFixture fixture(settings);
  int combined_count = 0;
  for (int round = 0; round < 60; ++round) {
    const RoundResult result = fixture.run_round();
    ASSERT_TRUE(result.is_usable);
    // The noise limit of 2 devices at 20 dB is -26 dB.
    EXPECT_LT(fixture.compute_nmse_db(), -23.5) << round;
    combined_count += result.decode_parameters.runs.back().weight < 1 ? 1 : 0;
  }
  EXPECT_GT(combined_count, 0);  // A few rounds; which ones depends on the build's rounding
  EXPECT_LE(combined_count, 30);
}

TEST(FreeClocks, WorkWithPoorCrystalsAndALongLead) {
  config::Settings settings = make_free_clock_settings();
  settings.channel.clock.ppm = 10;
  settings.channel.clock.allan_deviation = 4e-9;
  settings.radio.lead_ms = 3;
  const RoundStatistics statistics = measure_rounds(settings, 7, 2);
  EXPECT_EQ(statistics.dropped_count, 0);
  // White FM of two clocks over the 4 ms from a pilot to its data. The real mapping leaves an error
  // of phase^2 / 2, whose mean square is 3 / 4 of the squared variance.
  const double phase_variance = std::pow(kTwoPi * 2.45e9 * 4e-9, 2) * 2e-3 * 4e-3;
  EXPECT_LT(statistics.median_nmse_db,
            power_to_db(0.75 * phase_variance * phase_variance + db_to_power(-29)) + 3);
  EXPECT_GE(statistics.accurate_estimate_fraction, 0.85);
}

TEST(Reciprocity, CalibratesOnlyInTheFirstRound) {
  ProtocolFixture fixture(make_reciprocity_settings());
  EXPECT_GT(fixture.run_round().reciprocity_calibration_ticks, 0);
  for (int round = 0; round < 20; ++round) {
    EXPECT_EQ(fixture.run_round().reciprocity_calibration_ticks, 0);
    EXPECT_LT(fixture.compute_nmse_db(), kMaxErrorDb);
  }
}

TEST(Reciprocity, AirTimeIsIndependentOfDeviceCount) {
  const auto measure_air_ticks = [](int device_count) {
    ProtocolFixture fixture(make_reciprocity_settings(device_count));
    fixture.run_round();
    std::array<Tick, 5> air_ticks{};
    for (Tick& ticks : air_ticks) {
      const RoundResult result = fixture.run_round();
      EXPECT_TRUE(result.is_usable);
      ticks = result.air_ticks - result.reciprocity_calibration_ticks;
    }
    // A high noise estimate adds repetitions to some rounds.
    return std::ranges::min(air_ticks);
  };
  EXPECT_EQ(measure_air_ticks(4), measure_air_ticks(64));
}

TEST(Reciprocity, RecoversFromGainOrPhaseStepInAnyRfChain) {
  const std::array gain_steps{make_phasor(0.25),    make_phasor(0.5), make_phasor(0.08),
                              make_phasor(1.0 / 3), Sample(1.0F / 3), Sample(3)};
  for (const Sample gain_step : gain_steps) {
    for (const int node_id : {0, 2}) {
      ProtocolFixture fixture(make_reciprocity_settings());
      run_rounds(fixture, 2);
      // Only the server's TX chain and a device's RX chain are not measured by a sounding.
      if (node_id == 0) {
        fixture.get_radio(0).on_send = [=](Tick& /*start*/, Burst& burst) {
          for (Sample& sample : burst)
            sample *= std::abs(gain_step) > 1 ? Sample(0, -1) : gain_step;
        };
      } else {
        fixture.get_radio(node_id).on_capture = [=](std::span<Sample> samples) {
          for (Sample& sample : samples) sample *= gain_step;
          return hw::Fault::none;
        };
      }
      EXPECT_GE(run_rounds(fixture, 3), 1) << gain_step << " at " << node_id;
    }
  }
}

TEST(Reciprocity, RecalibratesDriftingCoefficientsBeforeAFailure) {
  ProtocolFixture fixture(make_reciprocity_settings());
  double phase_cycles = 0;
  fixture.get_radio(1).on_send = [&](Tick& /*start*/, Burst& burst) {
    dsp::rotate_phase(burst, phase_cycles, 0);
  };
  int calibration_count = 0;
  for (int round = 0; round < 60; ++round, phase_cycles += 1.0 / 360) {
    const RoundResult result = fixture.run_round();
    EXPECT_TRUE(result.failures.empty());
    EXPECT_LT(fixture.compute_nmse_db(), kMaxErrorDb);
    calibration_count += result.reciprocity_calibration_ticks > 0 ? 1 : 0;
  }
  EXPECT_GT(calibration_count, 3);
  EXPECT_LT(calibration_count, 12);
}

}  // namespace
}  // namespace airsum::protocol
