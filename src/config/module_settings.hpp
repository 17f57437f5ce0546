#pragma once

// Maps the resolved `Settings` to the settings struct of each module.

#include "config/settings.hpp"

namespace airsum::config {

protocol::ProtocolSettings make_protocol_settings(const Settings& settings,
                                                  std::size_t value_count);

/// Returns the channel emulator's settings, with power levels that give a mean SNR of
/// `Settings::get_snr_db` (omega).
emulator::ChannelSettings make_emulator_settings(const Settings& settings);

}  // namespace airsum::config
