#pragma once

#include <array>
#include <string>

#include "phy/numerology.hpp"

namespace airsum::test {

/// The default, the fewest subcarriers, and two larger FFT sizes.
inline constexpr std::array kNumerologies{phy::kDefaultNumerology, phy::Numerology(256, 24, 192),
                                          phy::Numerology(512, 64, 376),
                                          phy::Numerology(1024, 256, 800)};

inline std::string format_numerology(const phy::Numerology& numerology) {
  return "fft_size=" + std::to_string(numerology.get_fft_size()) +
         " active_subcarrier_count=" + std::to_string(numerology.get_active_subcarrier_count());
}

}  // namespace airsum::test
