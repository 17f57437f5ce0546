#pragma once

#include "control/rule.hpp"

namespace airsum::control {

/// Estimates each device's mean channel power, and the shape of the fading, from the gains that it
/// reports.
/// The devices share one estimate until their gains show that their means differ.
class FadingEstimator {
 public:
  /// The shape of a channel that does not fade.
  static constexpr double kMaxShape = 1e4;

  explicit FadingEstimator(int device_count) : moments_(device_count) {}

  /// Adds this round's gains, and writes the estimates to `devices` and `scene`. `receiver_gain` is
  /// the power gain that the reports include, which may change between rounds.
  void update(std::span<Metric> devices, double receiver_gain, Scene& scene);

  friend void serialize(Archive& archive, FadingEstimator& estimator) {
    for (Moments& moments : estimator.moments_)
      archive(moments.count, moments.mean, moments.mean_square);
  }

 private:
  struct Moments {
    double count = 0;
    double mean = 0;
    double mean_square = 0;
  };

  std::vector<Moments> moments_;
};

}  // namespace airsum::control
