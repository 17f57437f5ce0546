// Clipped channel inversion that minimises the gradient mean error, (52). Weighting each device by
// its squared norm is our choice.

#include "control/rule.hpp"
#include "control/water_level.hpp"

namespace airsum::control {
namespace {

class MinGme final : public Rule {
 public:
  double allocate(const Scene& scene, std::span<double> amplitudes) override {
    caps_.clear();
    for (const Metric& device : scene.devices)
      caps_.push_back({device.cap(), device.rms * device.rms});
    const double level = compute_water_level(caps_, scene.noise);
    std::ranges::fill(amplitudes, level);
    return scene.count() * level;
  }

 private:
  std::vector<WeightedCap> caps_;
};

}  // namespace

std::unique_ptr<Rule> make_min_gme(const PowerSettings& /*settings*/) {
  return std::make_unique<MinGme>();
}

}  // namespace airsum::control
