#include "emulator/frequency_drift.hpp"

#include <array>

namespace airsum::emulator {
namespace {

/// The random walk is exact at this interval. Over shorter times white FM dominates.
constexpr double kWalkStepS = 1.0 / 64;
constexpr std::uint64_t kWalkStepCount = 1ULL << 34;  // 8 years

/// A Wiener process with unit variance per step, and its integral.
struct WalkState {
  double value = 0;
  double integral = 0;
};

struct WalkInterval {
  WalkState left;
  WalkState right;
};

/// Returns the states at `step` and `step` + 1. Each bisection draws the midpoint from its
/// distribution given both ends, which gives random access.
WalkInterval draw_walk_interval(Seed seed, std::uint64_t step) {
  WalkInterval interval;
  auto& [left, right] = interval;
  auto length = static_cast<double>(kWalkStepCount);
  Random end_random(seed.derive_seed(kWalkStepCount));
  right.value = std::sqrt(length) * end_random.draw_normal();
  right.integral = length * (right.value / 2 + std::sqrt(length / 12) * end_random.draw_normal());
  std::uint64_t left_step = 0;
  for (std::uint64_t half = kWalkStepCount / 2; half > 0; half /= 2, length /= 2) {
    Random random(seed.derive_seed(left_step + half));
    const WalkState middle{
        .value = 1.5 * (right.integral - left.integral) / length - (left.value + right.value) / 4 +
                 std::sqrt(length / 16) * random.draw_normal(),
        .integral = (left.integral + right.integral) / 2 + length * (left.value - right.value) / 8 +
                    length * std::sqrt(length / 192) * random.draw_normal()};
    if (step >= left_step + half) {
      left_step += half;
      left = middle;
    } else {
      right = middle;
    }
  }
  return interval;
}

/// draw_walk_interval through a direct-mapped cache.
const WalkInterval& get_walk_interval(Seed seed, std::uint64_t step) {
  struct Entry {
    std::uint64_t key = 0;
    WalkInterval interval;
  };
  static thread_local std::array<Entry, 256> entries;
  const std::uint64_t key = seed.generate_u64(step);
  Entry& entry = entries[key % entries.size()];
  if (entry.key != key) entry = {key, draw_walk_interval(seed, step)};
  return entry.interval;
}

/// Cubic Hermite interpolation, which is the conditional mean between two steps.
double interpolate_walk_integral(Seed seed, double position) {
  position = std::clamp(position, 0.0, static_cast<double>(kWalkStepCount - 1));
  const auto& [left, right] = get_walk_interval(seed, static_cast<std::uint64_t>(position));
  const double u = position - std::floor(position);
  return left.integral + u * u * (3 - 2 * u) * (right.integral - left.integral) +
         u * (1 - u) * ((1 - u) * left.value - u * right.value);
}

}  // namespace

FrequencyDrift::FrequencyDrift(const ClockSettings& settings, Seed hardware_seed, Seed trial_seed)
    : warmup_error_(1e-6 * settings.warmup_ppm *
                    (2 * Random(hardware_seed.derive_seed("warmup")).draw_uniform() - 1)),
      warmup_s_(settings.warmup_s),
      // A frequency variance of q t gives an Allan variance of q tau / 3.
      walk_scale_s_(settings.random_walk_deviation * std::sqrt(3 * kWalkStepS) * kWalkStepS),
      walk_seed_(trial_seed.derive_seed("frequency walk")) {}

double FrequencyDrift::compute_time_error_s(double time_s) const {
  const double warmup_fraction = -std::expm1(-std::max(time_s, 0.0) / warmup_s_);
  return warmup_error_ * warmup_s_ * warmup_fraction +
         walk_scale_s_ * interpolate_walk_integral(walk_seed_, time_s / kWalkStepS);
}

}  // namespace airsum::emulator
