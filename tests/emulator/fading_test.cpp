// The statistics of the channel, measured from the samples of tones.

#include <gtest/gtest.h>

#include "tests/support/channel_fixture.hpp"

namespace airsum::emulator {
namespace {

using namespace test;

struct Moments {
  double power = 0;
  double kurtosis = 0;            ///< Fourth moment divided by the squared power
  double deep_fade_fraction = 0;  ///< Fraction of draws below -10 dB
};

Moments measure_moments(const FadingSettings& fading) {
  constexpr int kDrawCount = 6000;
  ChannelSettings settings = make_ideal_channel();
  settings.fading = fading;
  ChannelFixture fixture(settings);
  Moments sums;
  for (int epoch = 0; epoch < kDrawCount; ++epoch) {
    fixture.channel_emulator.set_epoch(epoch);
    const double power = std::norm(fixture.measure_gain(1, 0));
    sums.power += power / kDrawCount;
    sums.kurtosis += power * power / kDrawCount;
    sums.deep_fade_fraction += power < 0.1 ? 1.0 / kDrawCount : 0;
  }
  sums.kurtosis /= sums.power * sums.power;
  return sums;
}

TEST(Fading, RayleighIsRedrawnEachEpoch) {
  for (const double spread_ns : {0.0, 50.0}) {
    const Moments m = measure_moments({.delay_spread_ns = spread_ns});
    EXPECT_NEAR(m.power, 1, 0.05);
    EXPECT_NEAR(m.kurtosis, 2, 0.12);
    EXPECT_NEAR(m.deep_fade_fraction, 1 - std::exp(-0.1), 0.015);
  }
}

TEST(Fading, RicianMomentsMatchKFactor) {
  const Moments m = measure_moments({.kind = FadingKind::rician, .rician_k_db = power_to_db(3)});
  EXPECT_NEAR(m.power, 1, 0.04);
  EXPECT_NEAR(m.kurtosis, (2 + 4 * 3 + 9) / 16.0, 0.04);
}

TEST(Fading, NakagamiMomentsMatchShape) {
  const Moments m =
      measure_moments({.kind = FadingKind::nakagami, .delay_spread_ns = 0, .nakagami_m = 5});
  EXPECT_NEAR(m.power, 1, 0.03);
  EXPECT_NEAR(m.kurtosis, 1 + 1 / 5.0, 0.02);
}

TEST(Fading, NoneIsOnePathOfUnitGainAndRandomPhase) {
  std::complex<double> sum;
  for (int seed = 0; seed < 200; ++seed) {
    ChannelFixture fixture(make_ideal_channel(), seed);
    const auto gain = fixture.measure_gain(1, 0, 0.3);
    ASSERT_NEAR(std::abs(gain), 1, 1e-2);
    ASSERT_LT(std::abs(gain - fixture.measure_gain(1, 0, -0.2)), 1e-2);
    sum += gain / 200.0;
  }
  EXPECT_LT(std::abs(sum), 0.2);
}

TEST(Fading, MultipathHasAnExponentialProfile) {
  // Across a frequency gap f, the power correlation of that profile is 1 / (1 + (2 pi f spread)^2).
  constexpr int kDrawCount = 3000;
  ChannelSettings settings = make_ideal_channel();
  settings.fading = {};
  ChannelFixture fixture(settings);
  std::complex<double> correlation;
  for (int epoch = 0; epoch < kDrawCount; ++epoch) {
    fixture.channel_emulator.set_epoch(epoch);
    correlation += fixture.measure_gain(1, 0, 0.15) * std::conj(fixture.measure_gain(1, 0, -0.15)) /
                   double{kDrawCount};
  }
  EXPECT_NEAR(std::norm(correlation), 1 / (1 + std::pow(kTwoPi * 3e6 * 50e-9, 2)), 0.06);
}

TEST(Fading, DopplerCorrelatesInTimeAsJ0) {
  constexpr int kSeedCount = 1500;
  ChannelSettings settings = make_ideal_channel();
  settings.fading = {.delay_spread_ns = 0, .doppler_hz = 10};
  const std::array lags_s{0.005, 0.02, 0.06};
  std::array<double, 3> correlations{};
  for (int seed = 0; seed < kSeedCount; ++seed) {
    ChannelFixture fixture(settings, seed);
    const auto first = fixture.measure_gain(1, 0);
    for (std::size_t i = 0; i < lags_s.size(); ++i) {
      fixture.start = std::llround(lags_s[i] * settings.sample_rate);
      correlations[i] += (fixture.measure_gain(1, 0) * std::conj(first)).real() / kSeedCount;
    }
  }
  for (std::size_t i = 0; i < lags_s.size(); ++i) {
    EXPECT_NEAR(correlations[i], std::cyl_bessel_j(0, kTwoPi * 10 * lags_s[i]), 0.08);
  }
}

TEST(Fading, SamplesFollowTheSumOfRaysInStepsOfFiveMilliradians) {
  ChannelSettings settings = make_ideal_channel();
  settings.fading = {.doppler_hz = 50};
  const Fading fading(settings.fading, Seed(1).derive_seed("fading"));
  ChannelFixture fixture(settings);
  fixture.start = 36'000'000'007;
  const std::vector received = fixture.send(1, 0, make_tone(0, 400'000));
  std::vector<Path> paths;
  double squared_error = 0;
  for (std::size_t n = 500; n < received.size(); n += 997) {
    fading.draw_paths(1, 0, 0, static_cast<double>(fixture.start + n) / 10e6, paths);
    std::complex<double> expected;
    for (const Path& path : paths) expected += path.gain;
    squared_error += std::norm(expected - 10.0 * std::complex<double>(received[n])) / 400;
  }
  // A step of 5 mrad has an RMS error of 1e-3, and the interpolator a ripple of 1e-3.
  EXPECT_LT(std::sqrt(squared_error), 2e-3);
}

TEST(Fading, PolynomialEqualsTheSumOfRays) {
  for (const double offset_rad : {-0.5, 0.1, 0.5}) {
    EXPECT_LT(std::abs(ClarkePolynomial(Seed(3), 1e6).compute_gain(offset_rad) -
                       compute_clarke_gain(Seed(3), 1e6 + offset_rad)),
              1e-6);
  }
}

TEST(Fading, TdlProfilesHaveTheDelaysAndLineOfSightOfTr38901) {
  struct Case {
    DelayProfile profile;
    double mean_delay;  ///< Of the standard's table, in units of the spread
    double max_delay;
    double los_fraction;
  };
  constexpr int kDrawCount = 2000;
  constexpr double kSpreadTicks = 10;
  for (const Case& expected : {Case{DelayProfile::tdl_a, 0.888, 9.6586, 0},
                               {DelayProfile::tdl_b, 0.769, 4.7834, 0},
                               {DelayProfile::tdl_c, 0.729, 8.6523, 0},
                               {DelayProfile::tdl_d, 0.169, 12.525, 0.888},
                               {DelayProfile::tdl_e, 0.183, 20.6519, 0.894}}) {
    ChannelSettings settings = make_ideal_channel();
    settings.fading = {.delay_spread_ns = 100 * kSpreadTicks, .profile = expected.profile};
    ChannelFixture fixture(settings);
    // A pulse with unit energy, centred on sample 10, within the interpolator's passband.
    std::vector<Sample> pulse(256);
    for (int n = 0; n <= 20; ++n)
      pulse[n] = static_cast<float>(std::exp(-0.25 * (n - 10) * (n - 10)) / std::pow(kTwoPi, 0.25));
    std::vector<double> powers(pulse.size());
    std::complex<double> mean_gain;
    for (int epoch = 0; epoch < kDrawCount; ++epoch) {
      fixture.channel_emulator.set_epoch(epoch);
      const std::vector received = fixture.send(1, 0, pulse);
      for (std::size_t n = 0; n < powers.size(); ++n)
        powers[n] += std::norm(received[n]) / kDrawCount;
      mean_gain += received[10] / pulse[10] / float{kDrawCount};
    }
    std::array<double, 3> moments{};
    double max_delay = 0;
    for (std::size_t n = 0; n < powers.size(); ++n) {
      const double delay = (static_cast<double>(n) - 10) / kSpreadTicks;
      for (int order = 0; order < 3; ++order) moments[order] += powers[n] * std::pow(delay, order);
      if (powers[n] > 5e-5) max_delay = delay;
    }
    EXPECT_NEAR(moments[0], 1, 0.04);
    EXPECT_NEAR(moments[1], expected.mean_delay, 0.03);
    EXPECT_NEAR(std::sqrt(moments[2] - moments[1] * moments[1]), 1, 0.04);
    EXPECT_NEAR(max_delay, expected.max_delay, 0.4);
    EXPECT_NEAR(std::norm(mean_gain), expected.los_fraction, 0.02);
  }
}

TEST(Fading, TdlLineOfSightHasSevenTenthsOfTheDopplerShift) {
  ChannelSettings settings = make_ideal_channel();
  settings.sample_rate = 1e5;
  settings.fading = {.doppler_hz = 10, .profile = DelayProfile::tdl_d};
  const std::vector received = ChannelFixture(settings).send(1, 0, make_tone(0, 1'000'000));
  EXPECT_NEAR(100 * std::norm(measure_amplitude(received, 7e-5)), 0.888, 0.1);
}

TEST(Fading, EachDeviceHasThePathLossOfItsDistance) {
  ChannelSettings settings = make_ideal_channel();
  settings.geometry = {2, 3, 12, 3, SharedArray<double>({12, 3})};
  ChannelFixture fixture(settings);
  EXPECT_NEAR(std::abs(fixture.measure_gain(1, 0)), 1 / 8.0, 1e-3);
  EXPECT_NEAR(std::abs(fixture.measure_gain(0, 1)), 1 / 8.0, 1e-3);
  EXPECT_NEAR(std::abs(fixture.measure_gain(2, 0)), 1, 1e-3);
}

}  // namespace
}  // namespace airsum::emulator
