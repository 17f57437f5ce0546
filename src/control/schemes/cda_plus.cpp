// The exact solution of P3, limited so that no power is spent on reducing receiver noise below the
// variance of the gradients. Devices in a deep fade clip, and the divisor accounts for that.

#include "control/rule.hpp"
#include "control/water_level.hpp"

namespace airsum::control {
namespace {

class CdaPlus final : public Rule {
 public:
  explicit CdaPlus(const PowerSettings& settings) : epsilon_(settings.epsilon) {}

  double allocate(const Scene& scene, std::span<double> amplitudes) override {
    const double noise = scene.noise / scene.get_mean_square();
    caps_.clear();
    for (const Metric& device : scene.devices) caps_.push_back({device.cap()});
    const double level =
        std::min(compute_water_level(caps_, noise), std::sqrt(noise / (epsilon_ * scene.count())));
    std::ranges::fill(amplitudes, level);
    double sum = 0;
    for (const WeightedCap& entry : caps_) sum += std::min(entry.cap, level);
    return sum;
  }

 private:
  double epsilon_;
  std::vector<WeightedCap> caps_;
};

}  // namespace

std::unique_ptr<Rule> make_cda_plus(const PowerSettings& settings) {
  return std::make_unique<CdaPlus>(settings);
}

}  // namespace airsum::control
