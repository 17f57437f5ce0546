#pragma once

// The paper's backoff timer: each device waits for a time that increases with its metric, and the
// first to expire transmits the metric. Times are in vulnerability windows, and metrics are caps in
// dB.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace airsum::control {

enum class TimerMap : std::uint8_t { staircase, logarithmic, proportional };

struct BackoffSettings {
  TimerMap map = TimerMap::staircase;
  int window_count = 50;  ///< Maximum timer value
};

/// Metric-to-timer map for Rayleigh-distributed metrics with an RMS of 0 dB.
class BackoffMap {
 public:
  BackoffMap(const BackoffSettings& settings, int device_count);

  [[nodiscard]] int get_window_count() const { return static_cast<int>(edges_db_.size()) - 1; }
  /// A timer at or above get_window_count() does not expire.
  [[nodiscard]] double compute_expiry_time(double metric_db) const;
  /// The minimum metric whose timer expires in `window` or later.
  [[nodiscard]] double get_edge_db(int window) const { return edges_db_.at(window); }

 private:
  BackoffSettings settings_;
  std::vector<double> edges_db_;
  double min_db_ = 0;  ///< Lower end of the logarithmic map
};

/// State of the search for the minimum metric. The server and each device update identical copies.
/// The first pass uses the map. A collision or an idle pass bounds the metric, and a short retry
/// pass divides the bounded range among its windows. The paper does not specify retries.
class Contention {
 public:
  /// `scale_db` is the metrics' RMS, if it is known. Bounds within `step_db` end the search.
  Contention(const BackoffMap& map, std::optional<double> scale_db, double step_db);

  [[nodiscard]] int get_window_count() const;
  [[nodiscard]] double compute_expiry_time(double cap_db) const;

  /// Starts the next pass after a collision in `window`, or after an idle pass if `window` is
  /// get_window_count().
  void narrow_bounds(int window);
  /// A lower bound on all caps, once the bounds are within `step_db`.
  [[nodiscard]] std::optional<double> get_converged_level_db() const;

 private:
  /// The caps of all gradients that float32 can hold lie within this of 0 dB.
  static constexpr double kMaxMagnitudeDb = 1140;

  [[nodiscard]] double get_edge_db(int window) const;

  const BackoffMap* map_;
  std::optional<double> scale_db_;  ///< Set during the first pass
  double step_db_;
  double lower_bound_db_ = -kMaxMagnitudeDb;  ///< Bounds on the minimum metric
  double upper_bound_db_ = kMaxMagnitudeDb;
  double range_start_db_;  ///< The range that the current pass maps to its windows
  double range_end_db_;
  double expansion_db_ = 12;
};

/// Tracks the metrics' RMS from the winning metrics of past rounds.
class BackoffScale {
 public:
  [[nodiscard]] std::optional<double> get_rms_db() const { return rms_db_; }
  void add_winner(double winner_db, int device_count);

  template <class Archive>
  friend void serialize(Archive& archive, BackoffScale& scale) {
    archive(scale.rms_db_, scale.count_);
  }

 private:
  std::optional<double> rms_db_;
  int count_ = 0;
};

struct ContentionResult {
  double level_db;
  int collision_count;
};

/// Simulates a complete search with exact timers. Two timers less than one window apart collide.
ContentionResult simulate_contention(Contention contention, std::span<const double> caps_db);

}  // namespace airsum::control
