// Each test enables one impairment at its default value and measures it from the samples.

#include <gtest/gtest.h>

#include <set>

#include "tests/support/channel_fixture.hpp"

namespace airsum::emulator {
namespace {

using namespace test;

const ChannelSettings kDefaultSettings;

template <class Measure>
double measure_rms_over_seeds(const ChannelSettings& settings, Measure measure) {
  constexpr int kSeedCount = 400;
  double sum = 0;
  for (int seed = 0; seed < kSeedCount; ++seed) {
    ChannelFixture fixture(settings, seed);
    sum += std::pow(measure(fixture), 2);
  }
  return std::sqrt(sum / kSeedCount);
}

/// The RMS of a phase that is uniform over the circle.
const double kRandomPhase = std::numbers::pi / std::numbers::sqrt3;

TEST(Impairments, NoiseIsGaussianWhiteAndIndependentAtEachReceiver) {
  ChannelFixture fixture(make_ideal_channel());
  std::array<std::vector<Sample>, 2> received;
  for (int node_id = 0; node_id < 2; ++node_id) {
    fixture.channel_emulator.get_front_end(node_id).set_rx_gain_db(82);
    received[node_id].resize(400'000);
    fixture.channel_emulator.receive(node_id, -1000, {}, received[node_id]);
    EXPECT_NEAR(power_to_db(compute_sample_power(received[node_id])) +
                    fixture.channel_emulator.get_rx_full_scale_dbm(node_id),
                -142, 0.05);
  }
  const double variance = compute_sample_power(received[0]);
  const auto outlier_count =
      std::ranges::count_if(received[0], [&](Sample z) { return std::norm(z) > 8 * variance; });
  EXPECT_NEAR(static_cast<double>(outlier_count), 400'000 * std::exp(-8), 45);
  const auto compute_relative_distance = [&](std::span<const Sample> a, std::span<const Sample> b) {
    return compute_squared_distance(as_interleaved_floats(a), as_interleaved_floats(b)) /
           (static_cast<double>(a.size()) * variance);
  };
  EXPECT_NEAR(compute_relative_distance(received[0], received[1]), 2, 0.02);
  EXPECT_NEAR(compute_relative_distance(std::span(received[0]).subspan(1), received[0]), 2, 0.02);
}

TEST(Impairments, ChainsBreakReciprocityAndChangeAtARetuneOrAGainStep) {
  const auto measure_phase_imbalance = [](ChannelFixture& fixture) {
    return std::arg(fixture.measure_gain(1, 0) / fixture.measure_gain(0, 1));
  };
  ChannelSettings settings = make_ideal_channel();
  EXPECT_LT(measure_rms_over_seeds(settings, measure_phase_imbalance), 1e-3);

  settings.front_end.chain_phases = kDefaultSettings.front_end.chain_phases;
  EXPECT_NEAR(measure_rms_over_seeds(settings, measure_phase_imbalance), kRandomPhase, 0.15);
  const auto measure_phase_change = [&](const auto& change) {
    return measure_rms_over_seeds(settings, [&](ChannelFixture& fixture) {
      const auto before = fixture.measure_gain(1, 0);
      change(fixture.channel_emulator);
      return std::arg(fixture.measure_gain(1, 0) / before);
    });
  };
  EXPECT_NEAR(measure_phase_change([](ChannelEmulator& channel_emulator) {
                channel_emulator.get_front_end(1).retune(1);
              }),
              kRandomPhase, 0.15);
  EXPECT_NEAR(measure_phase_change([](ChannelEmulator& channel_emulator) {
                channel_emulator.get_front_end(0).set_rx_gain_db(-29);
              }),
              kRandomPhase, 0.15);
  EXPECT_LT(measure_phase_change([](ChannelEmulator& channel_emulator) {
              channel_emulator.get_front_end(2).retune(1);
            }),
            1e-3);
}

TEST(Impairments, GainMismatchIsOneDecibel) {
  ChannelSettings settings = make_ideal_channel();
  settings.front_end.gain_mismatch_db = kDefaultSettings.front_end.gain_mismatch_db;
  const auto measure_mismatch_db = [](ChannelFixture& fixture) {
    return amplitude_to_db(std::abs(fixture.measure_gain(0, 1) / fixture.measure_gain(1, 0)));
  };
  EXPECT_NEAR(measure_rms_over_seeds(settings, measure_mismatch_db), 1, 0.12);
}

TEST(Impairments, TimingOffsetIsFractionalAndWithin100Ns) {
  ChannelSettings settings = make_ideal_channel();
  settings.clock.timing_ns = kDefaultSettings.clock.timing_ns;
  const auto measure_delay_ns = [](ChannelFixture& fixture, int from, int to) {
    return -std::arg(fixture.measure_gain(from, to, 0.1) / fixture.measure_gain(from, to, -0.1)) /
           (kTwoPi * 0.2) * 100;
  };
  const double rms = measure_rms_over_seeds(settings, [&](ChannelFixture& fixture) {
    const double uplink_ns = measure_delay_ns(fixture, 1, 0);
    EXPECT_LT(std::abs(uplink_ns), 201);
    EXPECT_NEAR(measure_delay_ns(fixture, 0, 1), -uplink_ns, 1);
    return uplink_ns;
  });
  EXPECT_NEAR(rms, 100 * std::sqrt(2 / 3.0), 8);
  const auto measure_fractional_delay_ns = [&](ChannelFixture& fixture) {
    return std::remainder(measure_delay_ns(fixture, 1, 0), 100);
  };
  EXPECT_NEAR(measure_rms_over_seeds(settings, measure_fractional_delay_ns), 100 / std::sqrt(12),
              3);
}

TEST(Impairments, FractionalDelayIsExactOnActiveSubcarriers) {
  ChannelSettings settings = make_ideal_channel();
  settings.clock.timing_ns = 100;
  for (int seed = 0; seed < 20; ++seed) {
    ChannelFixture fixture(settings, seed);
    const auto centre = fixture.measure_gain(1, 0);
    const double slope = std::arg(fixture.measure_gain(1, 0, 0.2) / centre) / 0.2;
    for (int k = -100; k <= 100; k += 10) {
      const auto ideal = centre * std::polar(1.0, slope * k / 256);
      ASSERT_LT(amplitude_to_db(std::abs(fixture.measure_gain(1, 0, k / 256.0) - ideal)), -45) << k;
    }
  }
}

TEST(Impairments, EachNodeJittersByOneDegreeWithNoFrequencyOffset) {
  ChannelSettings settings = make_ideal_channel();
  settings.clock.jitter_deg = kDefaultSettings.clock.jitter_deg;
  ChannelFixture fixture(settings);
  const auto compute_rms_deg = [](std::span<const Sample> samples) {
    const Sample mean(measure_amplitude(samples, 0));
    double sum = 0;
    for (const Sample z : samples) sum += std::pow(std::arg(z / mean), 2);
    return std::sqrt(sum / static_cast<double>(samples.size())) / degrees_to_radians(1);
  };
  const std::vector<Sample> carrier(1'000'000, 0.1F);
  EXPECT_NEAR(compute_rms_deg(fixture.transmit(1, carrier)), 1, 0.08);
  EXPECT_NEAR(compute_rms_deg(fixture.send(1, 0, carrier)), std::sqrt(2), 0.11);
}

TEST(Impairments, ConvertersHaveTwelveBitsAndSaturateInBothDirections) {
  ChannelSettings settings = make_ideal_channel();
  settings.front_end.converter_bits = kDefaultSettings.front_end.converter_bits;
  ChannelFixture fixture(settings);
  const auto expect_full_range = [](const std::vector<Sample>& samples) {
    std::set<float> codes;
    for (const float value : as_interleaved_floats(samples)) {
      ASSERT_NEAR(value * 2048, std::round(value * 2048), 1e-3);
      codes.insert(std::round(value * 2048));
    }
    EXPECT_EQ(codes.size(), 4096);
    EXPECT_EQ(*codes.begin(), -2048);
    EXPECT_EQ(*codes.rbegin(), 2047);
  };
  const auto overdriven = make_tone(0.012345, 200'000, 1.5F);
  expect_full_range(fixture.transmit(1, overdriven));
  fixture.channel_emulator.get_front_end(0).set_rx_gain_db(-29);
  expect_full_range(fixture.send(1, 0, overdriven));
}

TEST(Impairments, MixersHaveAnImageAndLeakageAtMinus40Dbc) {
  ChannelSettings settings = make_ideal_channel();
  settings.front_end.image_dbc = kDefaultSettings.front_end.image_dbc;
  settings.front_end.leakage_dbc = kDefaultSettings.front_end.leakage_dbc;
  ChannelFixture fixture(settings);
  const auto expect_spurs = [](std::span<const Sample> samples) {
    const auto fundamental = measure_amplitude(samples, 0.125);
    EXPECT_NEAR(amplitude_to_db(std::abs(measure_amplitude(samples, -0.125) / fundamental)), -40,
                0.1);
    EXPECT_NEAR(amplitude_to_db(std::abs(measure_amplitude(samples, 0) / fundamental)), -40, 0.1);
  };
  const auto signal = make_tone(0.125, 4096, std::sqrt(float{phy::kPeakPower}));
  expect_spurs(fixture.transmit(1, signal));

  // The receiver alone, with an unimpaired tone.
  std::vector<float> re;
  std::vector<float> im;
  for (const Sample z : signal) {
    re.push_back(z.real());
    im.push_back(z.imag());
  }
  const TxBurst ideal_burst{1, -64, {re.data(), im.data(), re.size()}};
  std::vector<Sample> received(2048);
  fixture.channel_emulator.receive(0, 0, {&ideal_burst, 1}, received);
  expect_spurs(received);
}

TEST(Impairments, TheAmplifierCompressesSoftly) {
  ChannelSettings settings = make_ideal_channel();
  settings.front_end.amplifier_limit_dbfs = kDefaultSettings.front_end.amplifier_limit_dbfs;
  ChannelFixture fixture(settings);
  for (const double drive : {0.05, 0.25, 0.5, 0.99}) {
    const double out = std::sqrt(
        compute_sample_power(fixture.transmit(1, make_tone(0.1, 64, static_cast<float>(drive)))));
    EXPECT_NEAR(out, drive / std::pow(1 + std::pow(drive, 4), 0.25), 1e-5);
  }
}

TEST(Impairments, CaptureIsIndependentOfChunking) {
  ChannelSettings settings = kDefaultSettings;
  settings.front_end.converter_bits = 24;
  ChannelFixture fixture(settings);
  fixture.channel_emulator.get_front_end(0).set_rx_gain_db(60);
  const auto signal = make_gaussian_vector(10'000, 1);
  const TxBurst burst{1, 777, {signal.data(), signal.data() + 5000, 5000}};
  std::vector<Sample> single_capture(7000);
  std::vector<Sample> chunked_capture(7000);
  fixture.channel_emulator.receive(0, -100, {&burst, 1}, single_capture);
  for (Tick first = 0; first < 7000; first += 175) {
    fixture.channel_emulator.receive(0, first - 100, {&burst, 1},
                                     std::span(chunked_capture).subspan(first, 175));
  }
  EXPECT_LT(compute_nmse_db(as_interleaved_floats(chunked_capture),
                            as_interleaved_floats(single_capture)),
            -95);
}

}  // namespace
}  // namespace airsum::emulator
