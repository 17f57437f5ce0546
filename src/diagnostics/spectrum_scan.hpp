#pragma once

#include <span>

#include "hw/radio.hpp"

namespace airsum::diagnostics {

/// What a receiver measures at one frequency, over the band of its sample rate.
struct ChannelOccupancy {
  double frequency_hz = 0;
  double duty_cycle = 0;  ///< The fraction of the time with a signal well above the noise
  double noise_dbfs = 0;
  double mean_dbfs = 0;  ///< Signals included
};

/// Returns the occupancy of `blocks`, which hold the mean powers of a few samples each.
ChannelOccupancy analyze_block_powers(std::span<float> blocks);

/// Receives `dwell_ticks` samples. Throws RunError if the radio faults repeatedly.
ChannelOccupancy measure_occupancy(hw::Radio& radio, Tick dwell_ticks);

/// Returns the middle of the longest run of channels that are about as quiet as the quietest.
/// `channels` is not empty, and in order of frequency.
const ChannelOccupancy& select_quietest_channel(std::span<const ChannelOccupancy> channels);

}  // namespace airsum::diagnostics
