#pragma once

#include <memory>

#include "hw/streaming/radio_unit.hpp"

namespace airsum::hw {

/// Starts streaming on `units`, which the driver has tuned and synchronised, and measures their
/// lead times. Throws RunError if two units have the same serial or different carriers, or if a
/// unit does not stream.
std::unique_ptr<RadioSession> start_streaming_session(
    std::span<const std::shared_ptr<RadioUnit>> units);

}  // namespace airsum::hw
