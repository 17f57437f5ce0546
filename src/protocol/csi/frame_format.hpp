#pragma once

// Selects the numerology of the frames, and the model of each response, from the measured delays.

#include "phy/delay_profile.hpp"
#include "protocol/messages.hpp"
#include "protocol/settings.hpp"

namespace airsum::protocol {

/// The longest channel, from its first path to its last, that a numerology is selected for.
inline constexpr int kMaxDelaySpanTicks = 110;

/// `fit_order` is the largest order of the sounding's fits, and `span_ticks` the longest channel.
/// The guard interval is left to the caller.
FrameFormat select_frame_format(const ProtocolSettings& settings, int device_count, int fit_order,
                                int span_ticks);

/// Returns the silence between the parts of a frame, for timing advances up to `max_advance_ticks`.
int compute_guard_ticks(const ProtocolSettings& settings, int max_advance_ticks);

/// Returns the timing of an uplink whose strongest path has a delay of `peak_delay_ticks`.
/// `first_delay_ticks` is used only if `format` has a delay span.
UplinkTiming compute_uplink_timing(const FrameFormat& format, double peak_delay_ticks,
                                   int first_delay_ticks);

/// Returns whether over 1% of the power of `profile` lies outside what `format` can absorb.
bool exceeds_cyclic_prefix(const FrameFormat& format, const phy::DelayProfile& profile);

}  // namespace airsum::protocol
