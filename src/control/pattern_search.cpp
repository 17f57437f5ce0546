#include "control/pattern_search.hpp"

#include <algorithm>
#include <limits>

#include "core/simd.hpp"
#include "core/vectors.hpp"

namespace airsum::control {
namespace {

/// Keeps the cost finite if a device's channel is zero.
constexpr float kMinPower = 1e-20F;

/// Cost of the channels `sums` + `reflection` * `paths`. Lower is better.
AIRSUM_SIMD float compute_pattern_cost(Objective objective, std::span<const float> weights,
                                       const float* sums, const float* paths, Sample reflection) {
  const float a = reflection.real();
  const float b = reflection.imag();
  float total = 0;
  float max_cost = 0;
#pragma omp simd reduction(+ : total) reduction(max : max_cost)
  for (std::size_t k = 0; k < weights.size(); ++k) {
    const float re = sums[2 * k] + a * paths[2 * k] - b * paths[2 * k + 1];
    const float im = sums[2 * k + 1] + a * paths[2 * k + 1] + b * paths[2 * k];
    const float power = re * re + im * im + kMinPower;
    const float cost =
        objective == Objective::weighted_sum ? -weights[k] * power : weights[k] / power;
    total += cost;
    max_cost = std::max(max_cost, cost);
  }
  return objective == Objective::max_min ? max_cost : total;
}

std::vector<float> compute_device_weights(Objective objective, const CascadedChannel& cascade,
                                          std::span<const double> norms) {
  std::vector<float> weights(cascade.direct.size(), 1);
  const double max_norm = norms.empty() ? 0 : std::ranges::max(norms);
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (objective == Objective::weighted_sum) {
      weights[k] = 1 / (std::norm(cascade.direct[k]) + kMinPower);
    } else if (max_norm > 0) {
      weights[k] = static_cast<float>(std::pow(norms[k] / max_norm, 2));
    }
  }
  return weights;
}

}  // namespace

void expand_group_states(std::span<const std::uint8_t> group_states, int group_size,
                         RisPattern& pattern) {
  for (std::size_t n = 0; n < pattern.size(); ++n) pattern[n] = group_states[n / group_size];
}

RisPattern search_pattern(const RisSpecification& shape, const SearchSettings& settings,
                          const CascadedChannel& cascade, std::span<const double> norms) {
  std::array<Sample, kOffState + 1> reflections{};
  RisPattern candidates(shape.has_off_state ? 1 : 0, kOffState);
  for (int state = 0; state < shape.get_phase_count(); ++state) {
    reflections.at(state) = shape.get_reflection_coefficient(candidates.emplace_back(state));
  }
  const std::vector weights = compute_device_weights(settings.objective, cascade, norms);
  std::vector sums = cascade.direct;
  RisPattern states(cascade.paths.size() / sums.size(), kOffState);
  for (int pass = 0; pass < settings.pass_count; ++pass) {
    for (std::size_t group = 0; group < states.size(); ++group) {
      const std::span paths = std::span(cascade.paths).subspan(group * sums.size(), sums.size());
      const auto get_reflection_change = [&](std::uint8_t new_state) {
        return reflections[new_state] - reflections[states[group]];
      };
      std::pair best(std::numeric_limits<float>::infinity(), candidates.front());
      for (const std::uint8_t candidate : candidates) {
        best = std::min(best,
                        {compute_pattern_cost(
                             settings.objective, weights, as_interleaved_floats(sums).data(),
                             as_interleaved_floats(paths).data(), get_reflection_change(candidate)),
                         candidate});
      }
      for (std::size_t k = 0; k < sums.size(); ++k)
        sums[k] += get_reflection_change(best.second) * paths[k];
      states[group] = best.second;
    }
  }
  RisPattern pattern(shape.element_count);
  expand_group_states(states, settings.group_size, pattern);
  return pattern;
}

}  // namespace airsum::control
