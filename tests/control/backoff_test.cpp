#include "control/backoff.hpp"

#include <algorithm>

#include "core/random.hpp"
#include "core/units.hpp"
#include "tests/support/property.hpp"

namespace airsum::control {
namespace {

std::vector<double> draw_rayleigh_caps_db(int device_count, Random& random) {
  std::vector<double> caps_db(device_count);
  for (double& cap_db : caps_db) cap_db = power_to_db(std::norm(random.draw_complex_normal()));
  return caps_db;
}

struct CollisionCase {
  TimerMap map;
  int device_count;
  double expected;
  double tolerance;
};

// The first-pass collision probability, from an independent NumPy model with 50 windows. That model
// tuned its logarithmic map differently.
TEST(Backoff, CollisionRateMatchesReferenceModel) {
  constexpr int kTrialCount = 40'000;
  for (const auto [kind, device_count, expected, tolerance] :
       {CollisionCase{TimerMap::proportional, 10, 0.20, 0.005},
        CollisionCase{TimerMap::proportional, 40, 0.40, 0.005},
        CollisionCase{TimerMap::logarithmic, 10, 0.067, 0.002},
        CollisionCase{TimerMap::logarithmic, 40, 0.079, 0.002},
        CollisionCase{TimerMap::staircase, 10, 0.032, 0.0005},
        CollisionCase{TimerMap::staircase, 40, 0.035, 0.0005}}) {
    const BackoffMap map({kind, 50}, device_count);
    Random random{Seed(device_count)};
    double failures = 0;
    for (int n = 0; n < kTrialCount; ++n) {
      const std::vector caps_db = draw_rayleigh_caps_db(device_count, random);
      const bool is_idle =
          map.compute_expiry_time(std::ranges::min(caps_db)) >= map.get_window_count();
      failures +=
          !is_idle && simulate_contention({map, 0, 0.25}, caps_db).collision_count > 0 ? 1 : 0;
    }
    RecordProperty(std::to_string(expected), std::to_string(failures / kTrialCount));
    EXPECT_NEAR(failures / kTrialCount, expected, tolerance + 3 * std::sqrt(expected / kTrialCount))
        << static_cast<int>(kind) << " with " << device_count;
  }
}

AIRSUM_PROPERTY(Backoff, ConvergesWithinOneStepBelowMinCapAtAnyScale,
                (bool is_scale_known, bool has_equal_caps)) {
  const int device_count = test::generate_in_range(1, 64);
  const BackoffMap map(
      {static_cast<TimerMap>(test::generate_in_range(0, 2)), test::generate_in_range(2, 100)},
      device_count);
  Random random{Seed(test::generate_in_range(0, 1000))};
  std::vector caps_db = draw_rayleigh_caps_db(device_count, random);
  for (const int shift_db = test::generate_in_range(-600, 600); double& cap_db : caps_db) {
    cap_db = shift_db + (has_equal_caps ? 0 : cap_db);
  }
  const double level_db =
      simulate_contention({map, is_scale_known ? std::optional(0.0) : std::nullopt, 0.25}, caps_db)
          .level_db;
  RC_ASSERT(level_db <= std::ranges::min(caps_db) + 1e-9);
  RC_ASSERT(level_db >= std::ranges::min(caps_db) - 0.25);
}

}  // namespace
}  // namespace airsum::control
