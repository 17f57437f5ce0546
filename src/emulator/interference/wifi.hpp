#pragma once

#include <memory>

#include "core/random.hpp"
#include "emulator/interference/source.hpp"

namespace airsum::emulator {

/// 802.11 OFDM data frames and their acknowledgements on a 20 MHz channel. `duty_cycle` must be
/// positive.
std::unique_ptr<InterferenceSource> make_wifi_source(double duty_cycle, double sample_rate,
                                                     Seed seed);

}  // namespace airsum::emulator
