// Compares each calibrated value with the emulator's ground truth.

#include "calibration/calibrate.hpp"

#include <gtest/gtest.h>

#include "config/module_settings.hpp"
#include "runtime/testbed.hpp"
#include "runtime/testbed_config.hpp"
#include "tests/support/channel_fixture.hpp"

namespace airsum::calibration {
namespace {

constexpr int kDeviceCount = 2;
constexpr int kFftSize = phy::kDefaultNumerology.get_fft_size();

config::Settings make_settings(int seed, emulator::ClockSource clocks) {
  config::Settings settings;
  settings.seed = seed;
  settings.devices = kDeviceCount;
  settings.link_budget.snr_db = 20;
  settings.channel.clock.source = clocks;
  config::resolve_settings(settings);
  return settings;
}

Calibration run_calibration(const config::Settings& settings) {
  runtime::Testbed testbed =
      runtime::Testbed::open_all_nodes(runtime::make_testbed_config(settings));
  testbed.redraw_fading(1);
  return calibrate(testbed.make_protocol_settings(1000), testbed.get_radios(),
                   [&] { testbed.align_clocks(); });
}

/// The same hardware and phases on a flat, low-noise channel, where a tone measures the response.
test::ChannelFixture make_reference_fixture(const config::Settings& settings,
                                            const Calibration& measured) {
  emulator::ChannelSettings channel_settings = config::make_emulator_settings(settings);
  channel_settings.fading.kind = emulator::FadingKind::none;
  channel_settings.clock.jitter_deg = 0;
  channel_settings.path_gain_db += 30;
  channel_settings.front_end.image_dbc = channel_settings.front_end.leakage_dbc = -200;
  channel_settings.front_end.amplifier_limit_dbfs = 100;
  test::ChannelFixture fixture(channel_settings, settings.get_testbed_seed(),
                               settings.get_trial_seed(1));
  for (int n = 0; n <= kDeviceCount; ++n)
    fixture.channel_emulator.get_front_end(n).set_rx_gain_db(measured.nodes[n].rx_gain_db);
  return fixture;
}

std::complex<double> measure_true_ratio(test::ChannelFixture& fixture, int node_id,
                                        int subcarrier) {
  const double frequency = 1.0 * subcarrier / kFftSize;
  const auto measure_gain = [&](int from, int to) {
    const std::vector received = fixture.send(from, to, test::make_tone(frequency, 1100));
    return test::measure_amplitude(std::span(received).subspan(32, 1024), frequency);
  };
  return measure_gain(node_id, 0) / measure_gain(0, node_id);
}

void expect_iq_impairments(const IqImpairments& measured,
                           const emulator::FrontEnd::RfImpairments& expected) {
  const auto compute_error = [](const ComplexEstimate& estimate, Sample true_value) {
    return estimate.value - std::complex<double>(true_value);
  };
  EXPECT_LT(amplitude_to_db(std::abs(compute_error(measured.image, expected.image))), -55);
  EXPECT_LT(offset_to_dbc(compute_error(measured.offset, expected.leakage)), -55);
  EXPECT_LT(std::abs(compute_error(measured.image, expected.image)),
            4 * measured.image.uncertainty);
}

void expect_front_ends(const config::Settings& settings, const Calibration& measured) {
  emulator::ChannelEmulator channel_emulator(config::make_emulator_settings(settings),
                                             1 + kDeviceCount, settings.get_testbed_seed(),
                                             settings.get_trial_seed(1));
  const auto compute_rapp_compression_db = [](double power) {
    return power_to_db(1 + power * power) / 2;
  };
  // The fractional frequency error, with its drift, over the first half second.
  const auto compute_mean_error = [&](const emulator::ClockModel& clock) {
    const double ticks = settings.channel.sample_rate / 2;
    return (clock.to_local_tick(ticks) - clock.to_local_tick(0)) / ticks - 1;
  };
  for (int n = 0; const NodeCalibration& node : measured.nodes) {
    const emulator::FrontEnd& expected = channel_emulator.get_front_end(n++);
    expect_iq_impairments(node.tx, expected.get_tx_impairments());
    expect_iq_impairments(node.rx, expected.get_rx_impairments());
    EXPECT_NEAR(node.noise_dbfs.value, emulator::FrontEnd::get_noise_dbfs(node.rx_gain_db), 0.1);
    EXPECT_NEAR(node.compression_db.value,
                compute_rapp_compression_db(kHighTonePower) -
                    compute_rapp_compression_db(phy::kPeakPower / 4),
                0.07);
    if (!node.link) continue;
    const double error = compute_mean_error(expected.get_clock()) -
                         compute_mean_error(channel_emulator.get_front_end(0).get_clock());
    EXPECT_NEAR(node.link->carrier_hz.value, error * settings.channel.clock.carrier_hz, 2);
    EXPECT_NEAR(node.link->clock_ppm.value, 1e6 * error, 0.01);
  }
}

class RandomTestbed : public testing::TestWithParam<int> {};

TEST_P(RandomTestbed, WithASharedReference) {
  config::Settings settings = make_settings(GetParam(), emulator::ClockSource::shared);
  // The reference measures the ratio at another time than the calibration.
  settings.channel.clock.wander_deg = 0;
  const Calibration measured = run_calibration(settings);
  expect_front_ends(settings, measured);
  test::ChannelFixture fixture = make_reference_fixture(settings, measured);
  for (int node_id = 1; node_id <= kDeviceCount; ++node_id) {
    const LinkCalibration link = measured.nodes[node_id].link.value_or(LinkCalibration());
    const std::vector ratio = link.ratio.value_or(ReciprocityEstimate()).values;
    for (const int i : {0, 40, 99, 100, 160, 199}) {
      const auto error =
          std::complex<double>(ratio.at(i)) /
          measure_true_ratio(fixture, node_id, phy::kDefaultNumerology.get_subcarrier_offset(i));
      EXPECT_NEAR(amplitude_to_db(std::abs(error)), 0, 0.2);
      EXPECT_NEAR(std::arg(error), 0, degrees_to_radians(2));
    }
    // A clock that is late by d delays the uplink by d and advances the downlink by d.
    const double cycles = std::arg(measure_true_ratio(fixture, node_id, -12) /
                                   measure_true_ratio(fixture, node_id, 12)) /
                          kTwoPi;
    EXPECT_NEAR(link.delay_ns.value_or(ScalarEstimate{1e9}).value, cycles * kFftSize / 24 / 2 * 100,
                5);
  }
}

TEST_P(RandomTestbed, WithFreeClocks) {
  const config::Settings settings = make_settings(GetParam(), emulator::ClockSource::free);
  expect_front_ends(settings, run_calibration(settings));
}

INSTANTIATE_TEST_SUITE_P(Calibration, RandomTestbed, testing::Range(1, 21));

TEST(Calibration, StabilityMatchesClockWander) {
  config::Settings settings = make_settings(1, emulator::ClockSource::free);
  settings.channel.clock.allan_deviation = 4e-9;
  const LinkCalibration link = run_calibration(settings).nodes[1].link.value_or(LinkCalibration());
  ASSERT_EQ(link.stability.size(), 6);
  for (const auto& [lead_ms, phase_deg, gain_db] : link.stability) {
    // Both clocks wander, and each of the two readings includes the jitter of both nodes.
    const double wander_deg = 360 * 2.45e9 * 4e-9 * std::sqrt(2e-3 * lead_ms * 1e-3);
    EXPECT_NEAR(phase_deg.value, std::hypot(wander_deg, 2), 3 * phase_deg.uncertainty) << lead_ms;
    EXPECT_LT(gain_db.value, 0.1);
  }
}

TEST(Calibration, UsesTheConfiguredNumerology) {
  config::Settings settings = make_settings(1, emulator::ClockSource::shared);
  settings.protocol.numerology = phy::Numerology(512, 64, 400);
  const Calibration measured = run_calibration(settings);
  expect_front_ends(settings, measured);
  const LinkCalibration link = measured.nodes[1].link.value_or(LinkCalibration());
  EXPECT_EQ(link.ratio.value_or(ReciprocityEstimate()).values.size(), 400);
}

TEST(Calibration, LowersRxGainAtHighSnr) {
  config::Settings settings = make_settings(3, emulator::ClockSource::shared);
  settings.link_budget.snr_db = 70;
  const Calibration measured = run_calibration(settings);
  emulator::ChannelEmulator channel_emulator(config::make_emulator_settings(settings),
                                             1 + kDeviceCount, settings.get_testbed_seed(),
                                             settings.get_trial_seed(1));
  for (int n = 0; const NodeCalibration& node : measured.nodes) {
    EXPECT_LT(node.rx_gain_db, 40);
    expect_iq_impairments(node.tx, channel_emulator.get_front_end(n).get_tx_impairments());
    expect_iq_impairments(node.rx, channel_emulator.get_front_end(n++).get_rx_impairments());
  }
}

}  // namespace
}  // namespace airsum::calibration
