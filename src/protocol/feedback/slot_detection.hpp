#pragma once

#include <optional>

#include "protocol/feedback/scheme.hpp"

namespace airsum::protocol {

/// Returns the earliest occupied slot. `amplitudes` are those of the cyclic shifts, to which one
/// device contributes `target_rx_amplitude`. Returns nullopt if no slot is occupied, or if noise
/// could exceed the detection threshold.
std::optional<int> find_earliest_slot(const phy::Spectrum& amplitudes, double target_rx_amplitude);

/// Writes the slots of `device_count` devices to `slots` in ascending order; devices in one slot
/// add in amplitude. Returns false if the total count differs from `device_count` by more than 1/8.
bool count_slots(const phy::Spectrum& amplitudes, double target_rx_amplitude, int device_count,
                 std::vector<int>& slots);

/// Returns a complete result once the smallest cap is known to `fine_step_db`, and otherwise the
/// window of a timer that refines it.
TimerResult evaluate_earliest_slot(const control::SlotWindow& window, int earliest_slot,
                                   double fine_step_db);

/// Evaluates the cap symbol of `timer`, and stores its slot counts in the diagnostics.
TimerResult evaluate_slot_timer(const ServerTimer& timer, const phy::Spectrum& amplitudes);

}  // namespace airsum::protocol
