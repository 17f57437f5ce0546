// minEF, (53), has a fixed receiver scaling gamma. The paper leaves its powers undefined. We
// minimise the sum of u^2 subject to sum(u) = K sqrt(gamma), and use peak power if that is
// infeasible.

#include "control/rule.hpp"
#include "core/units.hpp"

namespace airsum::control {
namespace {

class Minef final : public Rule {
 public:
  explicit Minef(const PowerSettings& settings)
      : gamma_over_power_(db_to_power(settings.gamma_db) / dbm_to_watts(settings.max_dbm)) {}

  double allocate(const Scene& scene, std::span<double> amplitudes) override {
    const double divisor = scene.count() * std::sqrt(scene.mean_power * gamma_over_power_);
    caps_.resize(scene.devices.size());
    std::ranges::transform(scene.devices, caps_.begin(), &Metric::cap);
    std::ranges::sort(caps_);
    double level = 0;
    for (double remaining_sum = divisor, remaining_count = scene.count();
         const double cap : caps_) {
      level = remaining_sum / remaining_count--;
      if (level <= cap) break;
      remaining_sum -= cap;
    }
    std::ranges::fill(amplitudes, level);
    return divisor;
  }

 private:
  double gamma_over_power_;
  std::vector<double> caps_;
};

}  // namespace

std::unique_ptr<Rule> make_minef(const PowerSettings& settings) {
  return std::make_unique<Minef>(settings);
}

}  // namespace airsum::control
