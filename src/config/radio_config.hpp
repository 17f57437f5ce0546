#pragma once

// Maps Settings to the configuration of each radio unit.

#include "config/settings.hpp"
#include "core/device_id.hpp"
#include "hw/radio_session.hpp"
#include "hw/virtual_usrp/emulator_config.hpp"

namespace airsum::config {

/// Returns true if radio.args selects virtual USRPs.
bool uses_virtual_radios(const Settings& settings);

/// Throws InputError if the radio settings are inconsistent, or if real radios have no explicit
/// radio.frequency_hz or radio.tx_gain_db.
void validate_testbed(const Settings& settings);

/// Throws InputError if two real radio units have the same radio.args.
void validate_single_host(const Settings& settings);

/// Returns the node ids of each radio unit.
std::vector<std::vector<int>> group_nodes_by_unit(const Settings& settings);

/// Returns the node ids of the unit whose first node is `node_id`. Throws InputError if `node_id`
/// is on a second channel or does not exist.
std::vector<int> get_unit_nodes(const Settings& settings, int node_id);

hw::virtual_usrp::EmulatorConfig make_virtual_emulator_config(const Settings& settings, int trial);

Tick get_pad_ticks(const Settings& settings);

/// Transmit power of an emulated node relative to power.max_dbm, from its tx_gain_db. 0 on other
/// links.
double compute_tx_gain_offset_db(const Settings& settings, int node_id);
double compute_peak_power_w(const Settings& settings, int node_id);
/// The fading-averaged SNR of a device at its peak power: omega at its distance and gain.
double compute_mean_snr(const Settings& settings, DeviceId device_id);
hw::RadioUnitConfig make_radio_unit_config(const Settings& settings,
                                           const std::vector<int>& node_ids);

/// Throws InputError unless the settings allow one process per radio unit.
void validate_distributed_testbed(const Settings& settings, const char* command);

}  // namespace airsum::config
