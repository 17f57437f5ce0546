#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <span>
#include <type_traits>

namespace airsum {

/// Time, in samples of a radio's local clock.
using Tick = std::int64_t;

/// A baseband sample. The converters saturate at 1 on I and on Q.
using Sample = std::complex<float>;

inline constexpr double kTwoPi = 2 * std::numbers::pi;

inline double db_to_power(double db) { return std::pow(10.0, db / 10); }
inline double db_to_amplitude(double db) { return std::pow(10.0, db / 20); }
inline double power_to_db(double power) { return 10 * std::log10(power); }
inline double amplitude_to_db(double amplitude) { return 20 * std::log10(amplitude); }
inline double dbm_to_watts(double dbm) { return db_to_power(dbm - 30); }
inline double degrees_to_radians(double degrees) { return degrees * kTwoPi / 360; }
inline double radians_to_degrees(double radians) { return radians * 360 / kTwoPi; }
inline Tick ms_to_ticks(double ms, double sample_rate) {
  return std::llround(ms * 1e-3 * sample_rate);
}

/// Returns exp(j 2 pi phase_cycles).
inline Sample make_phasor(double phase_cycles) {
  return Sample(std::polar(1.0, kTwoPi * phase_cycles));
}

/// Views samples as I, Q, I, Q, ..., a layout that the standard guarantees for std::complex.
template <class Samples>
auto as_interleaved_floats(Samples&& samples) {
  constexpr bool kIsConst = std::is_const_v<std::remove_pointer_t<decltype(samples.data())>>;
  using Float = std::conditional_t<kIsConst, const float, float>;
  return std::span(reinterpret_cast<Float*>(samples.data()), 2 * samples.size());
}

template <class Integer>
constexpr Integer ceil_div(Integer dividend, Integer divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// Division that rounds towards minus infinity, for ticks before a clock's epoch.
constexpr Tick floor_div(Tick dividend, Tick divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

}  // namespace airsum
