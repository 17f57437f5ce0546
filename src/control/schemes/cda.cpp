// Controlled descent, (41) and (42): every device's receive amplitude is the minimum cap.

#include "control/rule.hpp"

namespace airsum::control {
namespace {

class Cda final : public Rule {
 public:
  double allocate(const Scene& scene, std::span<double> amplitudes) override {
    const double level = std::ranges::min(scene.devices, {}, &Metric::cap).cap();
    std::ranges::fill(amplitudes, level);
    return scene.count() * level;
  }
};

}  // namespace

std::unique_ptr<Rule> make_cda(const PowerSettings& /*settings*/) {
  return std::make_unique<Cda>();
}

}  // namespace airsum::control
