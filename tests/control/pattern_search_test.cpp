#include "control/pattern_search.hpp"

#include <algorithm>

#include "emulator/ris.hpp"
#include "tests/support/property.hpp"

namespace airsum::control {
namespace {

/// Rayleigh fading on every hop, with each element's path at `element_gain_db` relative to the
/// direct path.
CascadedChannel draw_cascaded_channel(int device_count, int element_count, std::uint64_t draw,
                                      double element_gain_db = -30) {
  const emulator::Ris ris({.shape = {element_count}, .element_gain_db = element_gain_db},
                          {device_count}, {}, Seed(1), Seed(2));
  CascadedChannel cascade{{}, std::vector<Sample>(1UZ * device_count * element_count)};
  Random random(Seed(3).derive_seed(draw));
  std::vector<Sample> element_paths(element_count);
  for (int k = 0; k < device_count; ++k) {
    cascade.direct.emplace_back(random.draw_complex_normal());
    ris.draw_paths(DeviceId::from_index(k), draw, 0, element_paths);
    for (int n = 0; n < element_count; ++n) cascade.paths[n * device_count + k] = element_paths[n];
  }
  return cascade;
}

std::vector<double> compute_channel_powers(const CascadedChannel& cascade,
                                           const RisSpecification& shape,
                                           const RisPattern& pattern) {
  std::vector<double> powers;
  for (std::size_t k = 0; k < cascade.direct.size(); ++k) {
    Sample sum = cascade.direct[k];
    for (std::size_t n = 0; n < pattern.size(); ++n) {
      sum += shape.get_reflection_coefficient(pattern[n]) *
             cascade.paths[n * cascade.direct.size() + k];
    }
    powers.push_back(std::norm(sum));
  }
  return powers;
}

double compute_merit_db(Objective objective, const CascadedChannel& cascade,
                        const RisSpecification& shape, const RisPattern& pattern) {
  const std::vector powers = compute_channel_powers(cascade, shape, pattern);
  double inverses = 0;
  double weighted = 0;
  for (std::size_t k = 0; k < powers.size(); ++k) {
    inverses += 1 / powers[k];
    weighted += powers[k] / std::norm(cascade.direct[k]);
  }
  const std::array merits{1 / inverses, std::ranges::min(powers), weighted};
  return power_to_db(merits.at(static_cast<std::size_t>(objective)));
}

TEST(PatternSearch, GainMatchesIndependentImplementation) {
  constexpr int kDrawCount = 400;
  for (const auto& [element_count, objective, expected_db] :
       {std::tuple(64, Objective::weighted_sum, 7.2),
        {64, Objective::max_min, 9.2},
        {64, Objective::soft_min, 10.3},
        {256, Objective::weighted_sum, 8.5},
        {256, Objective::max_min, 13.7},
        {256, Objective::soft_min, 17.7}}) {
    const RisSpecification shape{element_count};
    double gain_db = 0;
    for (int draw = 0; draw < kDrawCount; ++draw) {
      const CascadedChannel cascade = draw_cascaded_channel(9, element_count, draw);
      gain_db +=
          (compute_merit_db(Objective::max_min, cascade, shape,
                            search_pattern(shape, {objective}, cascade)) -
           compute_merit_db(Objective::max_min, cascade, shape, shape.make_default_pattern())) /
          kDrawCount;
    }
    EXPECT_NEAR(gain_db, expected_db, 1) << element_count;
    RecordProperty(std::to_string(expected_db), std::to_string(gain_db));
  }
}

TEST(PatternSearch, ApproachesExhaustiveSearch) {
  constexpr int kDrawCount = 20;
  const RisSpecification shape{7};
  for (const auto objective : {Objective::soft_min, Objective::max_min, Objective::weighted_sum}) {
    double loss_db = 0;
    for (int draw = 0; draw < kDrawCount; ++draw) {
      const CascadedChannel cascade = draw_cascaded_channel(4, shape.element_count, draw, -15);
      double best_db = -1e9;
      RisPattern pattern(shape.element_count);
      for (int number = 0; number < 2187; ++number) {  // 3^7
        for (int remaining_digits = number; std::uint8_t& state : pattern) {
          state = remaining_digits % 3 == 2 ? kOffState : remaining_digits % 3;
          remaining_digits /= 3;
        }
        best_db = std::max(best_db, compute_merit_db(objective, cascade, shape, pattern));
      }
      const double found_db =
          compute_merit_db(objective, cascade, shape, search_pattern(shape, {objective}, cascade));
      EXPECT_LE(found_db, best_db + 1e-9);
      loss_db += (best_db - found_db) / kDrawCount;
    }
    EXPECT_LT(loss_db, 1.5);
    RecordProperty(std::to_string(static_cast<int>(objective)), std::to_string(loss_db));
  }
}

AIRSUM_PROPERTY(PatternSearch, AdditionalPassesNeverReduceMerit,
                (std::uint64_t draw, bool has_off_state)) {
  const RisSpecification shape{test::generate_in_range(1, 40),
                               test::generate_in_range(1, kMaxPhaseBits), has_off_state};
  const auto objective = static_cast<Objective>(test::generate_in_range(0, 2));
  const CascadedChannel cascade =
      draw_cascaded_channel(test::generate_in_range(1, 20), shape.element_count, draw, -20);
  const RisPattern single_pass = search_pattern(shape, {objective}, cascade);
  RC_ASSERT(has_off_state || std::ranges::max(single_pass) < shape.get_phase_count());
  RC_ASSERT(
      compute_merit_db(objective, cascade, shape, search_pattern(shape, {objective, 3}, cascade)) >=
      compute_merit_db(objective, cascade, shape, single_pass) - 1e-3);
}

TEST(PatternSearch, FavoursTheDeviceWithTheLargeGradient) {
  const RisSpecification shape{256};
  const CascadedChannel cascade = draw_cascaded_channel(3, shape.element_count, 1);
  const std::vector powers = compute_channel_powers(
      cascade, shape, search_pattern(shape, {}, cascade, std::array{1e-9, 1e-8, 1e-9}));
  EXPECT_GT(powers[1], 4 * std::max(powers[0], powers[2]));
}

}  // namespace
}  // namespace airsum::control
