#include "phy/analog/channel_predictor.hpp"

#include <gtest/gtest.h>

#include "core/random.hpp"

namespace airsum::phy {
namespace {

constexpr double kPredictorSampleRate = 1e6;
constexpr Tick kPilotIntervalTicks = 2000;

/// Equal rays from random directions, with a mean total power of 1.
class SinusoidSum {
 public:
  SinusoidSum(double doppler_hz, Seed seed) {
    Random random(seed);
    for (auto& [frequency_hz, phase_cycles] : rays_) {
      frequency_hz = doppler_hz * std::cos(kTwoPi * random.draw_uniform());
      phase_cycles = random.draw_uniform();
    }
  }

  [[nodiscard]] Sample compute_gain(Tick tick) const {
    Sample sum;
    for (const auto& [frequency_hz, phase_cycles] : rays_)
      sum += make_phasor(phase_cycles +
                         frequency_hz * static_cast<double>(tick) / kPredictorSampleRate);
    return sum / 4.0F;
  }

 private:
  std::array<std::pair<double, double>, 16> rays_;
};

ResponseMeasurement measure_flat_gain(Sample gain, double variance, Random& random) {
  return {
      ResponseCoefficients(1, gain + Sample(std::sqrt(variance) * random.draw_complex_normal())),
      variance};
}

TEST(ChannelPredictor, PredictsASumOfSinusoidsAndFindsItsDopplerSpread) {
  constexpr Tick kHorizonTicks = 4000;
  for (const double doppler_hz : {10, 20}) {
    SCOPED_TRACE(doppler_hz);
    double error_sum = 0;
    double forecast_sum = 0;
    double log_doppler_sum = 0;
    double count = 0;
    for (int seed = 0; seed < 5; ++seed) {
      const SinusoidSum channel(doppler_hz, Seed(seed));
      Random random(Seed(seed).derive_seed("noise"));
      ChannelPredictor predictor(kPredictorSampleRate, false);
      for (Tick index = 0; index < 200; ++index) {
        // The pilots are not equally spaced.
        const Tick tick = index * kPilotIntervalTicks + static_cast<Tick>(random() % 500);
        predictor.add_measurement(tick,
                                  measure_flat_gain(channel.compute_gain(tick), 1e-4, random));
        if (index < 20) continue;
        error_sum += std::norm(predictor.predict_coefficients(tick + kHorizonTicks)[0] -
                               channel.compute_gain(tick + kHorizonTicks));
        forecast_sum += predictor.compute_aging_variance(tick + kHorizonTicks);
        log_doppler_sum += std::log2(predictor.get_doppler_hz() / doppler_hz);
        ++count;
      }
    }
    // The error of the last value under Clarke's model.
    const double hold_error = 2 - 2 * std::cyl_bessel_j(0, kTwoPi * doppler_hz * 4e-3);
    EXPECT_LT(power_to_db(error_sum / count), power_to_db(hold_error) - 10);
    EXPECT_NEAR(power_to_db(forecast_sum / error_sum), 0, 4);
    EXPECT_NEAR(log_doppler_sum / count, 0, 0.6);
  }
}

TEST(ChannelPredictor, FindsACarrierFrequencyOffset) {
  for (const double cfo_hz : {-90, 15}) {
    const auto compute_gain = [&](Tick tick) {
      return make_phasor(cfo_hz * static_cast<double>(tick) / kPredictorSampleRate);
    };
    Random random(Seed(1));
    ChannelPredictor predictor(kPredictorSampleRate, true);
    for (Tick tick = 0; tick <= 100'000; tick += kPilotIntervalTicks)
      predictor.add_measurement(tick, measure_flat_gain(compute_gain(tick), 1e-4, random));
    EXPECT_NEAR(predictor.get_cfo_hz() / cfo_hz, 1, 0.04);
    EXPECT_LT(std::abs(predictor.predict_coefficients(104'000)[0] - compute_gain(104'000)), 0.1);
  }
}

TEST(ChannelPredictor, AveragesAStaticChannel) {
  constexpr double kVariance = 1e-2;
  constexpr int kSeedCount = 200;
  double error_sum = 0;
  int varying_count = 0;
  for (int seed = 0; seed < kSeedCount; ++seed) {
    Random random{Seed(seed)};
    ChannelPredictor predictor(kPredictorSampleRate, false);
    for (Tick index = 0; index < 12; ++index)
      predictor.add_measurement(index * kPilotIntervalTicks,
                                measure_flat_gain(1, kVariance, random));
    error_sum += std::norm(predictor.predict_coefficients(30'000)[0] - Sample(1));
    varying_count += predictor.is_time_varying() ? 1 : 0;
  }
  EXPECT_NEAR(power_to_db(error_sum / kSeedCount), power_to_db(kVariance / 12), 1.5);
  EXPECT_LE(varying_count, kSeedCount / 50);
}

TEST(ChannelPredictor, IgnoresAMeasurementWithInterference) {
  Random random(Seed(1));
  ChannelPredictor predictor(kPredictorSampleRate, false);
  for (Tick index = 0; index < 10; ++index)
    predictor.add_measurement(index * kPilotIntervalTicks,
                              measure_flat_gain(1, index < 9 ? 1e-4 : 1, random));
  EXPECT_LT(std::abs(predictor.predict_coefficients(24'000)[0] - Sample(1)), 0.02);
}

TEST(ChannelPredictor, ResumesItsHistoryOnlyIfTheChannelIsContinuous) {
  const SinusoidSum channel(20, Seed(1));
  for (const float factor : {1.0F, -1.0F}) {
    Random random(Seed(1));
    ChannelPredictor predictor(kPredictorSampleRate, false);
    for (Tick tick = 0; tick <= 60'000; tick += kPilotIntervalTicks)
      predictor.add_measurement(tick, measure_flat_gain(channel.compute_gain(tick), 1e-5, random));
    predictor.resume_history([](ResponseMeasurement& /*measurement*/) {});
    EXPECT_FALSE(predictor.has_measurement());
    const Sample gain = factor * channel.compute_gain(63'000);
    predictor.add_measurement(63'000, measure_flat_gain(gain, 1e-5, random));
    // One measurement alone predicts no change of the phase.
    const Sample expected = factor > 0 ? channel.compute_gain(65'000) : gain;
    EXPECT_NEAR(std::arg(predictor.predict_coefficients(65'000)[0] / expected), 0, 0.03) << factor;
  }
}

}  // namespace
}  // namespace airsum::phy
