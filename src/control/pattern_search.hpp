#pragma once

#include <span>

#include "core/ris_pattern.hpp"

namespace airsum::control {

/// Theta is CDA's metric, |h| over the gradient's norm.
enum class Objective : std::uint8_t {
  soft_min,      ///< Minimise the sum of 1 / theta^2
  max_min,       ///< Maximise the minimum theta
  weighted_sum,  ///< Maximise the sum of |h|^2 / |h_direct|^2, as in the poster
};

struct SearchSettings {
  Objective objective = Objective::soft_min;
  int pass_count = 1;
  int group_size = 1;  ///< Number of adjacent elements that share a state
};

/// Device k's channel is direct[k] plus, for each group, its reflection times paths[group K + k].
struct CascadedChannel {
  std::vector<Sample> direct;
  std::vector<Sample> paths;
};

/// Sets each element of `pattern` to the state of its group.
void expand_group_states(std::span<const std::uint8_t> group_states, int group_size,
                         RisPattern& pattern);

/// Greedy coordinate descent over the groups, starting with all elements off. `norms` holds the
/// gradient norms in any unit; empty means equal norms.
RisPattern search_pattern(const RisSpecification& shape, const SearchSettings& settings,
                          const CascadedChannel& cascade, std::span<const double> norms = {});

}  // namespace airsum::control
