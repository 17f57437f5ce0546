// Scaled channel inversion, (49): the level is the minimum gain over the maximum gradient RMS.

#include "control/rule.hpp"

namespace airsum::control {
namespace {

class Sci final : public Rule {
 public:
  double allocate(const Scene& scene, std::span<double> amplitudes) override {
    const double level = scene.get_min_gain() / scene.get_max_rms();
    std::ranges::fill(amplitudes, level);
    return scene.count() * level;
  }
};

}  // namespace

std::unique_ptr<Rule> make_sci(const PowerSettings& /*settings*/) {
  return std::make_unique<Sci>();
}

}  // namespace airsum::control
