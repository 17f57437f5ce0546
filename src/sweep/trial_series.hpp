#pragma once

#include <algorithm>
#include <cmath>

#include "sweep/summary_statistics.hpp"
#include "sweep/trial_trace.hpp"

namespace airsum::sweep {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The cumulative series of a trial. A diverged trial has the worst possible score from the round
/// of divergence on, which prevents survivorship bias.
class TrialSeries {
 public:
  explicit TrialSeries(TrialTrace trial_trace)
      : trace(std::move(trial_trace)), payload_j(1), total_j(1), air_time_s(1) {
    for (std::size_t n = 0; n < get_round_count(); ++n) {
      payload_j.push_back(payload_j.back() + trace.energy_j[n]);
      total_j.push_back(total_j.back() + trace.energy_j[n] + trace.signalling_j[n]);
      air_time_s.push_back(air_time_s.back() + trace.air_time_s[n]);
    }
  }

  TrialTrace trace;
  /// Cumulative totals: index n is the total after n rounds.
  std::vector<double> payload_j;
  std::vector<double> total_j;
  std::vector<double> air_time_s;

  [[nodiscard]] std::size_t get_round_count() const { return trace.scores.size(); }
  [[nodiscard]] bool has_diverged() const { return trace.status == records::TrialStatus::diverged; }

  /// Returns the score after `round` (1-based), or NaN if that round was not evaluated.
  [[nodiscard]] double get_score(std::size_t round) const {
    if (has_diverged() && round >= get_round_count()) return trace.is_accuracy ? 0 : kInfinity;
    return round <= get_round_count() ? trace.scores[round - 1] : kNoValue;
  }

  [[nodiscard]] double get_last_score(std::size_t round) const {
    for (round = std::min(round, get_round_count()); round > 0; --round) {
      if (!std::isnan(get_score(round))) return get_score(round);
    }
    return trace.initial_score;
  }

  /// Returns the first round whose score meets `target`, or 0 if none does.
  [[nodiscard]] std::size_t find_target_round(double target) const {
    const auto first_match = std::ranges::find_if(trace.scores, [&](double score) {
      return trace.is_accuracy ? score >= target : score <= target;
    });
    return first_match == trace.scores.end() ? 0 : first_match - trace.scores.begin() + 1;
  }

  /// Returns NaN if the trial ended before consuming `budget_j`.
  [[nodiscard]] double get_score_within_budget(double budget_j) const {
    if (total_j.back() < budget_j && !has_diverged()) return kNoValue;
    return get_last_score(std::ranges::upper_bound(total_j, budget_j) - total_j.begin() - 1);
  }
};

}  // namespace airsum::sweep
