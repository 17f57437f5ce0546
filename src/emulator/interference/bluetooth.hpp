#pragma once

#include <memory>

#include "core/random.hpp"
#include "emulator/interference/source.hpp"

namespace airsum::emulator {

/// The basic-rate Bluetooth packets whose hop lies within the sampled band.
std::unique_ptr<InterferenceSource> make_bluetooth_source(double duty_cycle, double sample_rate,
                                                          Seed seed);

}  // namespace airsum::emulator
