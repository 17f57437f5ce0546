// Truncated channel inversion, (51): devices below a threshold do not transmit. The paper leaves
// the threshold to a numerical search, and its objective here, the mean square error, is our
// choice. The threshold is relative to each device's mean power, so all send equally often.

#include <boost/math/tools/minima.hpp>

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include "control/rule.hpp"

namespace airsum::control {
namespace {

/// The probability that a channel's power is at least `threshold` times its mean. It is
/// exp(-threshold) under Rayleigh fading with a known mean.
double compute_send_probability(const Scene& scene, double threshold) {
  const double shape = scene.fading_shape;
  const double count = scene.sample_count;
  if (std::isinf(count))
    return shape == 1 ? std::exp(-threshold) : boost::math::gamma_q(shape, shape * threshold);
  // A power over the sum of `count` that includes it has a beta distribution.
  return count > 1 ? boost::math::ibetac(shape, (count - 1) * shape, threshold / count) : 1;
}

class Tci final : public Rule {
 public:
  double allocate(const Scene& scene, std::span<double> amplitudes) override {
    // Every device must reach the level at its threshold. With equal channels this is Omega / xi.
    double min_ratio = compute_cap(0);
    for (const Metric& device : scene.devices)
      min_ratio = std::min(min_ratio, device.mean_power / (device.rms * device.rms));
    const double energy = scene.count() * scene.get_mean_square();
    const double noise = scene.noise / min_ratio;
    const auto compute_error = [&](double t) {
      return std::expm1(t) * energy + noise * std::exp(2 * t) / t;
    };
    const double threshold =
        boost::math::tools::brent_find_minima(compute_error, 1e-3, 3.0, 16).first;
    const double level = std::sqrt(threshold * min_ratio);
    std::ranges::transform(scene.devices, amplitudes.begin(), [&](const Metric& device) {
      return device.gain >= std::sqrt(threshold * device.mean_power) ? level : 0;
    });
    return scene.count() * level * compute_send_probability(scene, threshold);
  }
};

}  // namespace

std::unique_ptr<Rule> make_tci(const PowerSettings& /*settings*/) {
  return std::make_unique<Tci>();
}

}  // namespace airsum::control
