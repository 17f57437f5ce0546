#include "control/fading_estimator.hpp"

#include <gtest/gtest.h>

#include <boost/random/gamma_distribution.hpp>

#include "core/random.hpp"

namespace airsum::control {
namespace {

TEST(FadingEstimator, FindsEachMeanPowerAndTheShapeAcrossReceiverGains) {
  for (const double shape : {1.0, 4.0}) {
    FadingEstimator estimator(2);
    Random random(Seed(1));
    boost::random::gamma_distribution<double> power(shape, 1 / shape);
    std::vector<Metric> devices;
    Scene scene;
    double receiver_gain = 1;
    for (int round = 0; round < 1000; ++round) {
      receiver_gain = round % 2 == 0 ? 1 : 100;
      devices = {{std::sqrt(receiver_gain * power(random)), 1, DeviceId(1)},
                 {std::sqrt(receiver_gain * 1e-4 * power(random)), 1, DeviceId(2)}};
      estimator.update(devices, receiver_gain, scene);
    }
    EXPECT_NEAR(devices[0].mean_power / receiver_gain, 1, 0.1);
    EXPECT_NEAR(devices[1].mean_power / receiver_gain, 1e-4, 1e-5);
    EXPECT_NEAR(scene.fading_shape, shape, 0.15 * shape);
  }
}

}  // namespace
}  // namespace airsum::control
