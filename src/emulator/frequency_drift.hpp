#pragma once

#include "emulator/phase_noise_model.hpp"

namespace airsum::emulator {

/// The slow changes of a free-running oscillator's frequency: random-walk FM and an exponential
/// warm-up.
class FrequencyDrift {
 public:
  /// `hardware_seed` determines the size of the warm-up, and `trial_seed` the random walk.
  FrequencyDrift(const ClockSettings& settings, Seed hardware_seed, Seed trial_seed);

  /// The integral of the fractional frequency change from reference time 0 to `time_s`.
  [[nodiscard]] double compute_time_error_s(double time_s) const;

 private:
  double warmup_error_;  ///< The fractional frequency error at time 0, which decays to 0
  double warmup_s_;
  double walk_scale_s_;
  Seed walk_seed_;
};

}  // namespace airsum::emulator
