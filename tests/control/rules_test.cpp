#include <numeric>

#include "control/gradient_residual.hpp"
#include "control/rule.hpp"
#include "control/water_level.hpp"
#include "core/random.hpp"
#include "tests/support/property.hpp"

namespace airsum::control {
namespace {

double compute_p3_objective(std::span<const double> amplitudes, double noise) {
  const double sum = std::reduce(amplitudes.begin(), amplitudes.end());
  return std::inner_product(amplitudes.begin(), amplitudes.end(), amplitudes.begin(), noise) /
         (sum * sum);
}

/// The paper's search: every subset of devices at peak power, with the others at their optimal
/// level.
double solve_p3_by_enumeration(const std::vector<double>& caps, double noise) {
  double best = compute_cap(0);
  for (unsigned set = 1; set < 1U << caps.size(); ++set) {
    double squares = noise;
    double sum = 0;
    for (std::size_t k = 0; k < caps.size(); ++k) {
      if ((set >> k & 1) == 0) continue;
      squares += caps[k] * caps[k];
      sum += caps[k];
    }
    std::vector amplitudes = caps;
    for (std::size_t k = 0; k < caps.size(); ++k) {
      if ((set >> k & 1) == 0) amplitudes[k] = std::min(caps[k], squares / sum);
    }
    best = std::min(best, compute_p3_objective(amplitudes, noise));
  }
  return best;
}

AIRSUM_PROPERTY(WaterLevel, MatchesExhaustiveSolutionOfP3, (std::uint64_t seed)) {
  Random random{Seed(seed)};
  std::vector<double> caps(test::generate_in_range(1, 11));
  std::vector<WeightedCap> sorted;
  sorted.reserve(caps.size());
  for (double& device_cap : caps)
    sorted.push_back({device_cap = std::exp(2 * random.draw_normal())});
  const double noise = std::exp(4 * random.draw_normal());
  const double level = compute_water_level(sorted, noise);
  std::vector amplitudes = caps;
  for (double& amplitude : amplitudes) amplitude = std::min(amplitude, level);
  RC_ASSERT(
      std::abs(compute_p3_objective(amplitudes, noise) / solve_p3_by_enumeration(caps, noise) - 1) <
      1e-12);
}

TEST(WaterLevel, MatchesTheReferenceVector) {
  std::vector<WeightedCap> caps{{2}, {0.1}, {1}, {0.5}};
  EXPECT_NEAR(compute_water_level(caps, 0.2), 0.766667, 1e-6);
}

/// Uses caps of 0.1, 1 and 4. Returns the amplitudes, then the divisor.
std::vector<double> compute_allocation(const PowerSettings& settings, double noise,
                                       double peak_j = 1) {
  PowerController controller(settings);
  controller.devices = {{0.1, 1, DeviceId(1), 1}, {2, 2, DeviceId(2), 1}, {2, 0.5, DeviceId(3), 1}};
  const double divisor = controller.allocate({{}, noise, 1, peak_j});
  std::vector result(controller.get_amplitudes().begin(), controller.get_amplitudes().end());
  result.push_back(divisor);
  return result;
}

void expect_near(const std::vector<double>& values, const std::vector<double>& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_NEAR(values.at(i), expected[i], 1e-4) << i;
}

TEST(Rules, MatchHandComputedAllocations) {
  expect_near(compute_allocation({Scheme::cda_f}, 1), {0.1, 0.1, 0.1, 0.3});
  expect_near(compute_allocation({Scheme::sci}, 1), {0.05, 0.05, 0.05, 0.15});
  // The prefixes give 10.1, 5.01 / 4.1 and 9.01 / 5.1.
  expect_near(compute_allocation({Scheme::min_gme}, 1), {0.1, 1, 5.01 / 4.1, 3 * 5.01 / 4.1});
  // At 1 W and the path gain, the amplitudes must add up to 3.
  expect_near(compute_allocation({Scheme::minef, 30}, 1), {0.1, 1, 1.9, 3});
  expect_near(compute_allocation({Scheme::minef, 20}, 1), {0.1, 1, 4, 3 * std::sqrt(10)});
  const double level = std::sqrt(1 / 1.75 / 3);
  expect_near(compute_allocation({Scheme::cda_plus}, 1), {0.1, level, level, 0.1 + 2 * level});
  // With a small noise the threshold solves 5.25 e^t t^2 = 4e-3 e^2t (1 - 2t).
  const double threshold = 0.027214;
  const double inverted = std::sqrt(threshold) / 2;
  expect_near(compute_allocation({Scheme::tci}, 1e-3),
              {0, inverted, inverted, 3 * inverted * std::exp(-threshold)});
  // The first device would use 100 times the energy of the second, which outweighs its benefit.
  expect_near(compute_allocation({Scheme::dsec}, 1e-9, 1), {0, 0.05, 0.05, 0.1});
}

AIRSUM_PROPERTY(Rules, RespectPeakPowerAndAcceptZeroGradients, (std::uint64_t seed)) {
  Random random{Seed(seed)};
  for (std::size_t scheme = 0; scheme < get_scheme_names().size(); ++scheme) {
    PowerSettings settings{static_cast<Scheme>(scheme)};
    settings.rule = [](const Conditions& round) { return Powers{round.gains, 1}; };
    PowerController controller(settings);
    for (int k = test::generate_in_range(1, 20); k > 0; --k) {
      controller.devices.push_back({std::exp(random.draw_normal()),
                                    k % 5 == 3 ? 0 : std::exp(9 * random.draw_normal()),
                                    DeviceId(k), std::exp(random.draw_normal())});
    }
    const std::vector devices = controller.devices;
    const double divisor = controller.allocate({{}, std::exp(3 * random.draw_normal()), 1, 1e-4});
    RC_ASSERT(divisor > 0 && std::isfinite(divisor));
    for (std::size_t k = 0; const double amplitude : controller.get_amplitudes()) {
      RC_ASSERT(amplitude >= 0 && std::isfinite(amplitude));
      RC_ASSERT(amplitude <= devices[k++].cap());
    }
  }
}

TEST(PowerController, LooksUpWeightsByDeviceId) {
  PowerController controller({.scheme = Scheme::sci, .device_weights = {1, 5, 3}});
  controller.devices = {{1, 1, DeviceId(3)}, {1, 1, DeviceId(1)}};
  controller.allocate({});
  EXPECT_DOUBLE_EQ(controller.devices[0].weight, 1.5);
  EXPECT_DOUBLE_EQ(controller.devices[1].weight, 0.5);
}

TEST(PowerController, LeavesUnidentifiedDevicesUnweighted) {
  PowerController controller({.device_weights = {1, 3}});
  controller.devices = {{1, 1}, {1, 1}};
  controller.allocate({});
  EXPECT_EQ(controller.devices[0].weight, 1);
  EXPECT_EQ(controller.devices[1].weight, 1);
}

TEST(GradientResidual, AddsHalfOfAGradientThatWasNotSent) {
  GradientResidual residual(Scheme::gcads);
  for (const auto& [input, is_silent, expected] : {std::tuple(4.0F, true, 4.0F),
                                                   {2.0F, true, 4.0F},
                                                   {1.0F, false, 2.0F},
                                                   {1.0F, false, 1.0F}}) {
    Buffer<float> gradient{input};
    residual.apply(gradient);
    EXPECT_EQ(gradient[0], expected);
    residual.was_silent = is_silent;
  }
}

}  // namespace
}  // namespace airsum::control
