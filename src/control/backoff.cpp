#include "control/backoff.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/units.hpp"

namespace airsum::control {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kRetryWindows = 8;

/// Shah, Mehta and Yim, "Optimal timer based selection schemes", 2010: the probability mass in each
/// window that maximises the probability of a unique earliest timer.
std::vector<double> compute_staircase_probabilities(int window_count, int device_count) {
  const double k = std::max(device_count, 2);
  std::vector<double> probabilities;
  for (double success = 0; std::ssize(probabilities) < window_count;) {
    const double first = (1 - success) / (k - success);
    success = k * first * std::pow(1 - first, k - 1) + std::pow(1 - first, k) * success;
    for (double& probability : probabilities) probability *= 1 - first;
    probabilities.insert(probabilities.begin(), first);
  }
  return probabilities;
}

/// The probability that the earliest timer expires at least one window before the next, if the map
/// rises from `min_db` by `step_db` per window.
double compute_logarithmic_success(double min_db, double step_db, int window_count, double k) {
  // The smallest power is x, with density k exp(-k x), and all others must lie above r x.
  const double r = db_to_power(step_db);
  const double low = db_to_power(min_db);
  const double high = db_to_power(min_db + window_count * step_db);
  const double rate = 1 + (k - 1) * r;
  return k * (1 - std::exp(-low)) * std::exp(-(k - 1) * r * low) +
         k / rate * (std::exp(-rate * low) - std::exp(-rate * high));
}

std::pair<double, double> tune_logarithmic_map(int window_count, int device_count) {
  const double k = std::max(device_count, 2);
  std::array<double, 3> best{};
  for (double min_db = -30 - power_to_db(k); min_db < 0;) {
    for (int span = 4; span < 160; ++span) {
      const double step_db = 0.25 * span / window_count;
      best = std::max(
          best, {compute_logarithmic_success(min_db, step_db, window_count, k), min_db, step_db});
    }
    min_db += 0.5;
  }
  return {best[1], best[2]};
}

}  // namespace

BackoffMap::BackoffMap(const BackoffSettings& settings, int device_count)
    : settings_(settings), edges_db_{-kInfinity} {
  const int window_count = settings.window_count;
  if (settings.map == TimerMap::staircase) {
    // Timers take the integer values from 0 to the window count, inclusive.
    for (double cumulative = 0; const double probability :
                                compute_staircase_probabilities(window_count + 1, device_count)) {
      edges_db_.push_back(power_to_db(-std::log1p(-(cumulative += probability))));
    }
  } else if (settings.map == TimerMap::logarithmic) {
    const auto [min_db, step_db] = tune_logarithmic_map(window_count, device_count);
    min_db_ = min_db;
    for (int n = 1; n <= window_count; ++n) edges_db_.push_back(min_db + n * step_db);
  } else {
    // The 99th percentile falls on the end of the last window.
    for (int n = 1; n <= window_count; ++n) {
      edges_db_.push_back(power_to_db(std::log(100)) + amplitude_to_db(1.0 * n / window_count));
    }
  }
}

double BackoffMap::compute_expiry_time(double metric_db) const {
  const double last_db = edges_db_.back();
  if (settings_.map == TimerMap::proportional)
    return get_window_count() * db_to_amplitude(metric_db - last_db);
  if (settings_.map == TimerMap::logarithmic) {
    return std::max(get_window_count() * (metric_db - min_db_) / (last_db - min_db_), 0.0);
  }
  return static_cast<double>(std::ranges::upper_bound(edges_db_, metric_db) - edges_db_.begin() -
                             1);
}

Contention::Contention(const BackoffMap& map, std::optional<double> scale_db, double step_db)
    : map_(&map),
      scale_db_(scale_db),
      step_db_(step_db),
      range_start_db_(lower_bound_db_),
      range_end_db_(upper_bound_db_) {}

int Contention::get_window_count() const {
  return scale_db_ ? map_->get_window_count() : std::min(map_->get_window_count(), kRetryWindows);
}

double Contention::compute_expiry_time(double cap_db) const {
  if (scale_db_) return map_->compute_expiry_time(cap_db - *scale_db_);
  return std::max(std::floor(get_window_count() * (cap_db - range_start_db_) /
                             (range_end_db_ - range_start_db_)),
                  0.0);
}

double Contention::get_edge_db(int window) const {
  if (window == 0) return lower_bound_db_;
  if (scale_db_)
    return std::clamp(*scale_db_ + map_->get_edge_db(window), lower_bound_db_, upper_bound_db_);
  return std::lerp(range_start_db_, range_end_db_, 1.0 * window / get_window_count());
}

void Contention::narrow_bounds(int window) {
  const bool is_idle = window == get_window_count();
  const double lower_bound_db = get_edge_db(window);
  if (!is_idle) upper_bound_db_ = get_edge_db(window + 1);
  lower_bound_db_ = lower_bound_db;
  // Expand the search range geometrically on a side that has no finite bound yet.
  const bool expands_range =
      (window == 0 || is_idle) && (scale_db_ || range_end_db_ - range_start_db_ <= expansion_db_);
  range_start_db_ = expands_range && !is_idle
                        ? std::max(lower_bound_db_, upper_bound_db_ - expansion_db_)
                        : lower_bound_db_;
  range_end_db_ = expands_range && is_idle
                      ? std::min(upper_bound_db_, lower_bound_db_ + expansion_db_)
                      : upper_bound_db_;
  expansion_db_ *= 8;
  scale_db_.reset();
}

std::optional<double> Contention::get_converged_level_db() const {
  return upper_bound_db_ - lower_bound_db_ <= step_db_ ? std::optional(lower_bound_db_)
                                                       : std::nullopt;
}

void BackoffScale::add_winner(double winner_db, int device_count) {
  // The mean logarithm of the minimum of K unit exponential powers is log(1 / K) minus Euler's
  // constant.
  const double observed_db = winner_db + power_to_db(device_count * std::exp(std::numbers::egamma));
  // Reset the average after a large change. The lower threshold is wider, because a deep fade can
  // lower one winner's metric arbitrarily.
  if (rms_db_ && (observed_db > *rms_db_ + 14 || observed_db < *rms_db_ - 35)) count_ = 0;
  count_ = std::min(count_ + 1, 32);
  rms_db_ = std::lerp(rms_db_.value_or(observed_db), observed_db, 1.0 / count_);
}

ContentionResult simulate_contention(Contention contention, std::span<const double> caps_db) {
  std::array smallest{kInfinity, kInfinity};
  for (const double cap_db : caps_db) {
    smallest = {std::min(smallest[0], cap_db), std::clamp(cap_db, smallest[0], smallest[1])};
  }
  for (int collision_count = 0;;) {
    if (const auto level_db = contention.get_converged_level_db())
      return {*level_db, collision_count};
    const double first = contention.compute_expiry_time(smallest[0]);
    const double second = contention.compute_expiry_time(smallest[1]);
    const bool is_idle = first >= contention.get_window_count();
    if (!is_idle && (second - first >= 1 || second >= contention.get_window_count())) {
      return {smallest[0], collision_count};
    }
    collision_count += is_idle ? 0 : 1;
    contention.narrow_bounds(is_idle ? contention.get_window_count() : static_cast<int>(first));
  }
}

}  // namespace airsum::control
