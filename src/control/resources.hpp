#pragma once

#include <cstdint>

// The poster's models of latency and power. `latency_weight` is Z / V, in watts per second.

namespace airsum::control {

/// A processor whose power is `capacitance` times the cube of its clock frequency.
struct Cpu {
  double min_hz;
  double max_hz;
  double capacitance;

  [[nodiscard]] double compute_power_w(double hz) const { return capacitance * hz * hz * hz; }
  /// The clock frequency that minimises latency_weight * latency + power, (6).
  [[nodiscard]] double compute_optimal_hz(double latency_weight, double cycles) const;
};

/// Channel-independent limits of a device's radio.
struct RadioLimits {
  double bandwidth_hz;
  double min_bps;
  double max_bps;
  double max_power_w;
};

/// One device's uplink in one round, at the Shannon rate.
class ShannonLinkModel {
 public:
  /// `snr` is at `limits.max_power_w`.
  ShannonLinkModel(const RadioLimits& limits, double snr);

  [[nodiscard]] double get_min_bps() const { return min_bps_; }
  [[nodiscard]] double get_max_bps() const { return max_bps_; }
  [[nodiscard]] bool is_usable() const { return max_bps_ >= min_bps_; }
  [[nodiscard]] double compute_power_w(double bps) const;
  /// The bit rate that minimises latency_weight * latency + power: (5), with its constant
  /// corrected.
  [[nodiscard]] double compute_optimal_bps(double latency_weight, double bits) const;

 private:
  double nats_per_bps_;  ///< ln 2 / bandwidth
  double noise_w_;       ///< The power that gives an SNR of 1
  double min_bps_;
  double max_bps_;
};

/// A device's CPU cycles and uplink bits in one round.
struct Workload {
  double cycles;
  double bits;
};

struct ResourceAllocation {
  double cpu_hz = 0;
  double rate_bps = 0;
  double latency_s = 0;
  double power_w = 0;
};

ResourceAllocation evaluate_allocation(const Cpu& cpu, const ShannonLinkModel& link,
                                       Workload workload, double hz, double bps);

/// The minimum-power allocation that meets `deadline_s`, which must be feasible. The search stops
/// at `precision_bits` binary digits.
ResourceAllocation minimize_power(const Cpu& cpu, const ShannonLinkModel& link, Workload workload,
                                  double deadline_s, int precision_bits);

}  // namespace airsum::control
