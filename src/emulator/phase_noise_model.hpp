#pragma once

#include <algorithm>
#include <cstdint>

#include "core/random.hpp"
#include "core/units.hpp"

namespace airsum::emulator {

enum class ClockSource : std::uint8_t { shared, free };

struct ClockSettings {
  ClockSource source = ClockSource::shared;
  double jitter_deg = 1;
  double jitter_us = 100;
  double timing_ns = 100;
  double ppm = 2;
  double allan_deviation = 1e-9;  ///< At 1 ms
  double carrier_hz = 2.45e9;
  double random_walk_deviation = 2e-10;  ///< The Allan deviation of random-walk FM at 1 s
  double warmup_ppm = 0.05;
  double warmup_s = 300;
  double wander_deg = 2;
  double wander_s = 10;
};

/// A node's phase jitter and, on a shared reference, its slow phase wander.
class PhaseNoiseModel {
 public:
  PhaseNoiseModel(const ClockSettings& settings, double sample_rate, Seed seed)
      : jitter_(settings.jitter_deg, settings.jitter_us * 1e-3, sample_rate, seed),
        wander_(settings.source == ClockSource::shared ? settings.wander_deg : 0,
                settings.wander_s * 1e3, sample_rate, seed.derive_seed("wander")),
        wander_offset_(static_cast<Tick>(settings.wander_s * sample_rate *
                                         Random(seed.derive_seed("offset")).draw_uniform())) {}

  /// A segment of samples with linear phase.
  struct Ramp {
    std::size_t count;
    float start_rad;
    float step_rad;
  };

  /// The ramp that begins at `tick`, limited to `max_count` samples.
  [[nodiscard]] Ramp get_ramp(Tick tick, std::size_t max_count) const {
    const Ramp jitter = jitter_.get_ramp(tick, max_count);
    const Ramp wander = wander_.get_ramp(tick + wander_offset_, jitter.count);
    return {wander.count, jitter.start_rad + wander.start_rad, jitter.step_rad + wander.step_rad};
  }

 private:
  /// Linear interpolation between independent Gaussian knots.
  class KnotProcess {
   public:
    KnotProcess(double rms_deg, double interval_ms, double sample_rate, Seed seed)
        : seed_(seed),
          knot_ticks_(std::max<Tick>(1, ms_to_ticks(interval_ms, sample_rate))),
          // Linear interpolation reduces the mean variance to 2/3 of that at the knots.
          knot_rad_(degrees_to_radians(rms_deg) * std::sqrt(1.5)) {}

    [[nodiscard]] Ramp get_ramp(Tick tick, std::size_t max_count) const {
      if (knot_rad_ == 0) return {max_count, 0, 0};
      const Tick knot = floor_div(tick, knot_ticks_);
      const Tick ticks_since_knot = tick - knot * knot_ticks_;
      const double start_phase = draw_knot_phase(knot);
      const double step =
          (draw_knot_phase(knot + 1) - start_phase) / static_cast<double>(knot_ticks_);
      return {std::min(max_count, static_cast<std::size_t>(knot_ticks_ - ticks_since_knot)),
              static_cast<float>(start_phase + step * static_cast<double>(ticks_since_knot)),
              static_cast<float>(step)};
    }

   private:
    [[nodiscard]] double draw_knot_phase(Tick knot) const {
      return knot_rad_ * Random(seed_.derive_seed(static_cast<std::uint64_t>(knot))).draw_normal();
    }

    Seed seed_;
    Tick knot_ticks_;
    double knot_rad_;
  };

  KnotProcess jitter_;
  KnotProcess wander_;
  Tick wander_offset_;
};

}  // namespace airsum::emulator
