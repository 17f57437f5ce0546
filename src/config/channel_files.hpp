#pragma once

// The files of channel.trace and interference.file. They are not read by resolve_settings, so a
// finished run opens without them. Recent results are cached, and invalid files throw InputError.

#include "config/settings.hpp"

namespace airsum::config {

/// Returns an empty trace if channel.trace is unset or has no effect.
emulator::ChannelTrace load_channel_trace(const Settings& settings);

/// Returns the interference of the emulator, with the recording at phy.sample_rate if it has one.
emulator::InterferenceSettings load_interference(const Settings& settings);

/// Reads both files, so that a run fails before it starts.
void validate_channel_files(const Settings& settings);

}  // namespace airsum::config
