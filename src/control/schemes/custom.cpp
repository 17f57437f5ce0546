// Adapter for a user-supplied power rule.

#include <fmt/core.h>

#include "control/rule.hpp"
#include "core/error.hpp"

namespace airsum::control {
namespace {

class Custom final : public Rule {
 public:
  explicit Custom(PowerRule rule) : rule_(std::move(rule)) {}

  double allocate(const Scene& scene, std::span<double> amplitudes) override {
    Conditions conditions{{}, {}, scene.noise};
    for (const Metric& device : scene.devices) {
      conditions.gains.push_back(device.gain);
      conditions.rms.push_back(device.rms);
    }
    const Powers powers = rule_(conditions);
    if (powers.amplitudes.size() != amplitudes.size()) {
      throw InputError(
          fmt::format("the power rule returned {} amplitudes: expected one for each of {} devices",
                      powers.amplitudes.size(), amplitudes.size()));
    }
    for (std::size_t k = 0; k < amplitudes.size(); ++k) {
      if (powers.amplitudes[k] >= 0) continue;
      throw InputError(
          fmt::format("the power rule returned amplitudes[{}]={}: it must not be negative or NaN",
                      k, powers.amplitudes[k]));
    }
    if (!std::isnormal(powers.divisor) || powers.divisor < 0) {
      throw InputError(fmt::format(
          "the power rule returned divisor={}: it must be finite and above 0", powers.divisor));
    }
    std::ranges::copy(powers.amplitudes, amplitudes.begin());
    return powers.divisor;
  }

 private:
  PowerRule rule_;
};

}  // namespace

std::unique_ptr<Rule> make_custom(const PowerSettings& settings) {
  return std::make_unique<Custom>(settings.rule);
}

}  // namespace airsum::control
