#include "control/fading_estimator.hpp"

namespace airsum::control {

void FadingEstimator::update(std::span<Metric> devices, double receiver_gain, Scene& scene) {
  constexpr double kMaxSampleCount = 1000;  // Older gains then decay exponentially
  const auto device_count = static_cast<double>(devices.size());
  double relative_squares = 0;
  scene.mean_power = scene.sample_count = 0;
  for (Metric& device : devices) {
    auto& [count, mean, mean_square] = moments_.at(device.get_device_id().get_index());
    const double power = device.gain * device.gain / receiver_gain;
    count = std::min(count + 1, kMaxSampleCount);
    mean += (power - mean) / count;
    mean_square += (power * power - mean_square) / count;
    device.mean_power = mean * receiver_gain;
    scene.mean_power += device.mean_power / device_count;
    scene.sample_count += count;
    relative_squares += count * (mean_square / (mean * mean) - 1);
  }
  // For n gamma variates of shape m, the sample variance over the squared sample mean has the
  // expectation 1 / (m + 1 / n).
  const double degrees_of_freedom = scene.sample_count - device_count;
  scene.sample_count /= device_count;
  scene.fading_shape = 1;
  if (degrees_of_freedom > 0) {
    const double inverse_shape = std::max(relative_squares / degrees_of_freedom, 1 / kMaxShape);
    scene.fading_shape = std::max(1 / inverse_shape - 1 / scene.sample_count, 0.5);
  }

  // The likelihood-ratio statistic for equal means is near chi-squared with K - 1 degrees of
  // freedom.
  double statistic = 0;
  for (const Metric& device : devices) {
    statistic += 2 * scene.fading_shape * scene.sample_count *
                 std::log(scene.mean_power / device.mean_power);
  }
  if (statistic > 1.2 * device_count + 4 * std::sqrt(2 * device_count)) return;
  for (Metric& device : devices) device.mean_power = scene.mean_power;
  scene.sample_count *= device_count;
}

}  // namespace airsum::control
