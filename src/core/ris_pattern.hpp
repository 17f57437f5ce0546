#pragma once

#include <vector>

#include "core/units.hpp"

namespace airsum {

/// The state of each element of all RIS panels. With b phase bits, state n is a phase shift of
/// n / 2^b cycles.
using RisPattern = std::vector<std::uint8_t>;

inline constexpr int kMaxPhaseBits = 4;
inline constexpr std::uint8_t kOffState = 1 << kMaxPhaseBits;
inline constexpr int kMaxRisElements = 16'384;

/// The data-sheet parameters of a testbed's RIS panels, treated as one surface.
struct RisSpecification {
  int element_count = 0;
  int phase_bits = 1;
  bool has_off_state = true;

  [[nodiscard]] int get_phase_count() const { return 1 << phase_bits; }
  [[nodiscard]] Sample get_reflection_coefficient(std::uint8_t state) const {
    return state == kOffState ? Sample()
                              : make_phasor(static_cast<double>(state) / get_phase_count());
  }
  /// The pattern at power-on.
  [[nodiscard]] RisPattern make_default_pattern() const {
    return RisPattern(element_count, has_off_state ? kOffState : 0);
  }
};

}  // namespace airsum
