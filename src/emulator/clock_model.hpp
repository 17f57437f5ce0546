#pragma once

#include "emulator/frequency_drift.hpp"
#include "emulator/split_complex_span.hpp"

namespace airsum::emulator {

/// A node's local clock. If free-running, it has one drifting frequency error for both carrier and
/// sample clock, a random epoch, and white FM on its carrier.
class ClockModel {
 public:
  /// `hardware_seed` determines the frequency error, and `trial_seed` the epoch and the noise.
  ClockModel(const ClockSettings& settings, double sample_rate, Seed hardware_seed,
             Seed trial_seed);

  /// Fractional frequency error, without the drift.
  [[nodiscard]] double get_frequency_error() const { return frequency_error_; }

  /// Conversions between local ticks and reference ticks.
  [[nodiscard]] double to_local_tick(double reference_tick) const {
    if (!is_free_running_) return reference_tick;
    return reference_tick * (1 + frequency_error_) + epoch_ + compute_drift_ticks(reference_tick);
  }
  [[nodiscard]] double to_reference_tick(double local_tick) const;

  /// Rotates `samples`, which begin at `start`, by the carrier phase: positive if `is_transmit`,
  /// else negative.
  void apply_carrier_phase(Tick start, SplitComplexSpan samples, bool is_transmit) const;

 private:
  [[nodiscard]] double compute_drift_ticks(double reference_tick) const {
    return sample_rate_ * drift_.compute_time_error_s(reference_tick / sample_rate_);
  }
  [[nodiscard]] double compute_phase_cycles(Tick knot) const;

  bool is_free_running_;
  double frequency_error_;
  double epoch_;
  Tick knot_ticks_;
  double cycles_per_knot_;
  double white_fm_cycles_;  ///< The RMS step from one knot to the next
  Seed white_fm_seed_;
  double sample_rate_;
  double cycles_per_drift_tick_;
  FrequencyDrift drift_;
};

}  // namespace airsum::emulator
