#pragma once

// The timing of the start of an attempt, in ticks of the server's clock. Server and devices derive
// it from the same parameters.

#include "phy/sounding.hpp"

namespace airsum::protocol {

/// Returns the time from the end of a burst to the start of its response: the host lead time plus a
/// guard for a device's offset from the server's clock.
constexpr Tick get_turnaround_ticks(const phy::Numerology& numerology, Tick lead_ticks) {
  return lead_ticks + numerology.get_fft_size();
}

/// Timing of the beacon and the sounding.
struct SoundingSchedule {
  Tick lead_ticks = 0;
  Tick beacon_start = 0;
  phy::SoundingFormat beacon;
  phy::SoundingFormat sounding;  ///< If it has 0 periods, the first frame follows the beacon

  [[nodiscard]] bool has_sounding() const { return sounding.period_count > 0; }
  [[nodiscard]] Tick get_beacon_end(const phy::Numerology& numerology) const {
    return beacon_start + beacon.get_duration_ticks(numerology);
  }
  [[nodiscard]] Tick get_sounding_start(const phy::Numerology& numerology) const {
    return get_beacon_end(numerology) + get_turnaround_ticks(numerology, lead_ticks);
  }
  /// A sounding that calibrates reciprocity is followed by a second beacon.
  [[nodiscard]] Tick get_second_beacon_start(const phy::Numerology& numerology,
                                             Tick pad_ticks) const {
    return get_sounding_start(numerology) + sounding.get_duration_ticks(numerology) +
           numerology.get_fft_size() + pad_ticks;
  }
};

}  // namespace airsum::protocol
