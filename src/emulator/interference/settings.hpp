#pragma once

#include <cstdint>

#include "core/units.hpp"
#include "emulator/shared_array.hpp"

namespace airsum::emulator {

enum class InterferenceKind : std::uint8_t { none, wifi, bluetooth, recording };

struct InterferenceSettings {
  InterferenceKind kind = InterferenceKind::none;
  double inr_db = 30;        ///< A burst's power over the noise, within the sampled band
  double duty_cycle = 0.05;  ///< The fraction of the time with a burst within the sampled band
  SharedArray<Sample> recording{};  ///< The result of prepare_recording
};

}  // namespace airsum::emulator
