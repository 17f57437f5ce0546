#pragma once

#include "hw/radio.hpp"

namespace airsum::phy {

/// Raises the receive gain until the noise spans several steps of a 12-bit ADC, or the gain is at
/// its maximum. Below that, a weak signal is not detected, so it cannot drive the AGC.
void raise_gain_above_quantization(hw::Radio& radio, double sample_rate);

}  // namespace airsum::phy
