#include "emulator/clock_model.hpp"

#include "dsp/rotation.hpp"

namespace airsum::emulator {
namespace {

/// The carrier phase is sampled at this interval and interpolated linearly.
constexpr double kKnotSpacingMs = 0.1;

/// Random access to a unit-variance random walk, by bisection of Brownian bridges.
double sample_random_walk(Seed seed, Tick step) {
  constexpr int kLevels = 36;
  // Offset step 0 into the interior of the period, which is 80 days of knots.
  const std::uint64_t position =
      (static_cast<std::uint64_t>(step) + (1ULL << 26)) % (1ULL << kLevels);
  std::uint64_t left = 0;
  double left_value = 0;
  double right_value = 0;
  for (std::uint64_t half = 1ULL << (kLevels - 1); left != position; half /= 2) {
    const double middle =
        (left_value + right_value) / 2 + std::sqrt(static_cast<double>(half) / 2) *
                                             Random(seed.derive_seed(left + half)).draw_normal();
    if (position >= left + half) {
      left += half;
      left_value = middle;
    } else {
      right_value = middle;
    }
  }
  return left_value;
}

}  // namespace

ClockModel::ClockModel(const ClockSettings& settings, double sample_rate, Seed hardware_seed,
                       Seed trial_seed)
    : is_free_running_(settings.source == ClockSource::free),
      frequency_error_(
          is_free_running_
              ? 1e-6 * settings.ppm *
                    (2 * Random(hardware_seed.derive_seed("crystal")).draw_uniform() - 1)
              : 0),
      epoch_(is_free_running_
                 ? 100 * sample_rate * Random(trial_seed.derive_seed("epoch")).draw_uniform()
                 : 0),
      knot_ticks_(ms_to_ticks(kKnotSpacingMs, sample_rate)),
      white_fm_seed_(trial_seed.derive_seed("wander")),
      sample_rate_(sample_rate),
      cycles_per_drift_tick_(settings.carrier_hz / sample_rate / (1 + frequency_error_)),
      drift_(settings, hardware_seed, trial_seed) {
  const double knot_s = static_cast<double>(knot_ticks_) / sample_rate;
  cycles_per_knot_ = settings.carrier_hz * knot_s * frequency_error_ / (1 + frequency_error_);
  // White FM: the RMS time error after t seconds is allan_deviation * sqrt(t * 1 ms).
  white_fm_cycles_ = settings.carrier_hz * settings.allan_deviation * std::sqrt(1e-3 * knot_s);
}

double ClockModel::to_reference_tick(double local_tick) const {
  if (!is_free_running_) return local_tick;
  // Each fixed-point iteration reduces the error by the fractional frequency drift.
  double reference_tick = (local_tick - epoch_) / (1 + frequency_error_);
  for (int iteration = 0; iteration < 2; ++iteration)
    reference_tick =
        (local_tick - epoch_ - compute_drift_ticks(reference_tick)) / (1 + frequency_error_);
  return reference_tick;
}

double ClockModel::compute_phase_cycles(Tick knot) const {
  const double reference_tick = to_reference_tick(static_cast<double>(knot * knot_ticks_));
  return cycles_per_knot_ * static_cast<double>(knot) +
         cycles_per_drift_tick_ * compute_drift_ticks(reference_tick) +
         white_fm_cycles_ * sample_random_walk(white_fm_seed_, knot);
}

void ClockModel::apply_carrier_phase(Tick start, SplitComplexSpan samples, bool is_transmit) const {
  if (!is_free_running_) return;
  const double sign = is_transmit ? 1 : -1;
  Tick knot = floor_div(start, knot_ticks_);
  double start_cycles = compute_phase_cycles(knot);
  for (std::size_t offset = 0; offset < samples.size; ++knot) {
    const Tick ticks_since_knot = start + static_cast<Tick>(offset) - knot * knot_ticks_;
    const auto count = std::min<std::size_t>(samples.size - offset, knot_ticks_ - ticks_since_knot);
    const double end_cycles = compute_phase_cycles(knot + 1);
    const double step = (end_cycles - start_cycles) / static_cast<double>(knot_ticks_);
    dsp::rotate_phase({samples.re + offset, count}, {samples.im + offset, count},
                      sign * (start_cycles + step * static_cast<double>(ticks_since_knot)),
                      sign * step);
    start_cycles = end_cycles;
    offset += count;
  }
}

}  // namespace airsum::emulator
