#include "phy/delay_profile.hpp"

#include <gtest/gtest.h>

#include "tests/support/numerologies.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

/// Each of `paths` is a power and a delay in ticks.
DelayProfile measure_delay_profile(const Numerology& numerology, double noise_variance,
                                   std::initializer_list<std::pair<double, double>> paths) {
  Spectrum response = make_gaussian_spectrum(numerology, noise_variance, 1);
  for (const auto& [power, delay_ticks] : paths) {
    add_scaled(as_interleaved_floats(response),
               as_interleaved_floats(make_path_response(numerology, make_phasor(0.3), delay_ticks)),
               static_cast<float>(std::sqrt(power)));
  }
  return {numerology, response};
}

TEST(MeasuredDelayProfile, FindsTheFirstAndTheLastPath) {
  for (const Numerology& numerology : kNumerologies) {
    for (const double first_ticks : {-40.3, 0.0, 25.5}) {
      SCOPED_TRACE(testing::Message() << format_numerology(numerology) << " first=" << first_ticks);
      const DelayProfile profile = measure_delay_profile(
          numerology, 1e-3, {{0.1, first_ticks}, {1, first_ticks + 12}, {0.01, first_ticks + 70}});
      EXPECT_NEAR(profile.get_first_delay_ticks(), first_ticks, 2);
      EXPECT_NEAR(profile.get_span_ticks(), 70, 3);
      EXPECT_NEAR(power_to_db(profile.get_noise_variance()), -30, 2.5);
    }
  }
}

TEST(MeasuredDelayProfile, IgnoresPathsBelowTheNoiseOrBelowMinus45Db) {
  EXPECT_LE(
      measure_delay_profile(kDefaultNumerology, 1e-8, {{1, 3.4}, {1e-5, 60}}).get_span_ticks(), 1);
  EXPECT_LE(measure_delay_profile(kDefaultNumerology, 0.1, {{1, 3.4}, {1e-3, 60}}).get_span_ticks(),
            1);
}

TEST(MeasuredDelayProfile, ReturnsThePowerOutsideTheBestWindow) {
  const DelayProfile profile =
      measure_delay_profile(kDefaultNumerology, 1e-6, {{0.1, -20}, {0.7, 0}, {0.2, 50}});
  EXPECT_NEAR(profile.compute_excess_fraction(5), 0.3, 0.005);
  EXPECT_NEAR(profile.compute_excess_fraction(25), 0.2, 0.005);
  EXPECT_NEAR(profile.compute_excess_fraction(55), 0.1, 0.005);
  EXPECT_NEAR(profile.compute_excess_fraction(75), 0, 0.005);
}

}  // namespace
}  // namespace airsum::phy
