#pragma once

// Selects the duration of each signal for the SNR of the weakest device. All SNRs are linear, for
// one subcarrier in one FFT period at peak power.

#include "core/binary_archive.hpp"
#include "protocol/schedule.hpp"

namespace airsum::protocol {

/// Target receive amplitude of timer and reference symbols, relative to the weakest device's peak
/// amplitude. The 3 dB back-off is the most power that a cyclic prefix can add to a Zadoff-Chu
/// symbol whose energy a channel null has concentrated in time.
inline constexpr double kTargetAmplitudeFactor = 0.7071;

/// Minimum SNR of the averaged pilots. It keeps the error of a smoothed channel estimate below 2%.
inline constexpr double kMinPilotSnr = 2;

/// Maximum pilot length, sufficient for a device at -30 dB.
inline constexpr int kMaxPilotPeriods = 2048;
inline constexpr int kMaxRepetitionCount = 8 * kMaxPilotPeriods;
/// Leaves a margin against overflow.
inline constexpr Tick kMaxStartTick = Tick{1} << 61;

/// Returns the number of pilot periods required at `snr`, with a margin.
double compute_pilot_periods(double snr);

/// Schedules a beacon and a sounding with about `pilot_periods` of pilot from each device.
SoundingSchedule plan_sounding(Tick start, Tick lead_ticks, int device_count, double pilot_periods);

/// Schedules a beacon without a sounding, long enough for a device at `snr` to derive its uplink.
SoundingSchedule plan_beacon(Tick start, Tick lead_ticks, int device_count, double snr);

/// The number of times that each signal of a frame is repeated.
struct RepetitionCounts {
  std::uint16_t pilot;  ///< Also the periods of a beacon
  std::uint16_t timer;
  std::uint16_t grant_pilot;
  std::uint16_t grant;
  std::uint16_t reference;
};

/// A timer that carries coded packets needs more symbols than one of cyclic shifts.
RepetitionCounts plan_repetitions(const phy::Numerology& numerology, bool has_timer_packets,
                                  double snr);

/// Throws a FormatError that names the field, unless a server could have planned the `schedule`
/// that `archive` has read.
void require_in_range(const Archive& archive, const SoundingSchedule& schedule);

}  // namespace airsum::protocol
