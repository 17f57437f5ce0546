#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace airsum::emulator {

/// The TDL profiles are those of 3GPP TR 38.901, section 7.7.2.
enum class DelayProfile : std::uint8_t { exponential, tdl_a, tdl_b, tdl_c, tdl_d, tdl_e };

struct Path {
  double delay_s;
  std::complex<double> gain;
};

/// Returns the scattered paths, sorted by delay. Each gain is an RMS amplitude, and their total
/// power is 1.
std::vector<Path> make_scattered_paths(DelayProfile profile, double delay_spread_s);

/// The fraction of the total power in the line-of-sight path of TDL-D and TDL-E; otherwise 0.
double get_profile_los_fraction(DelayProfile profile);

}  // namespace airsum::emulator
