#pragma once

// Settings of a testbed of real or virtual radios.

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "hw/radio_session.hpp"
#include "hw/virtual_usrp/emulator_config.hpp"

namespace airsum::config {

/// An unset field of a node falls back to RadioSettings::defaults.
struct NodeRadioSettings {
  std::optional<std::string> args;
  std::optional<int> channels;
  std::optional<std::string> clock_source;
  std::optional<std::string> time_source;
  std::optional<double> tx_gain_db;
  std::optional<double> rx_gain_db;
  std::optional<std::string> tx_antenna;
  std::optional<std::string> rx_antenna;
  std::optional<int> delay_ticks;
  std::optional<bool> iq_tracking{};
  std::optional<hw::virtual_usrp::RadioModel> emulated_model{};
};

struct RadioSettings {
  std::string driver = "uhd";  ///< The value of `link`, if that names a hw::RadioDriver
  NodeRadioSettings defaults{"type=virtual",        1, {}, {}, {}, {}, hw::kDefaultTxAntenna,
                             hw::kDefaultRxAntenna, {}};
  std::map<int, NodeRadioSettings> nodes;
  std::optional<double> frequency_hz;
  std::optional<double> lead_ms;
  double pad_us = 10;
  double timeout_s = 1;
  bool realtime = true;
  bool is_receive_only = false;  ///< Set by a command that never transmits; it has no key
};

struct BackhaulSettings {
  std::string address = "tcp://127.0.0.1:5590";
  std::optional<std::filesystem::path> key;
  int min_devices = 1;
  double wait_s = 60;
  double timeout_s = 5;
  bool measure = false;
};

/// resolve_settings derives the unset fields, and the emulator's RIS settings, from the other
/// fields.
struct RisDriverSettings {
  static constexpr const char* kEmulatedPort = "emulated";

  int elements = 0;  ///< Per surface
  std::optional<int> surfaces;
  std::vector<double> positions_m;  ///< Interleaved x and y
  std::optional<double> loss_db;
  std::optional<bool> off_state;
  std::optional<int> group;
  std::optional<std::string> port;
  std::optional<bool> fallback;
  double switch_ms = 6.25;
  double timeout_s = 1;

  [[nodiscard]] bool has_real_panel() const { return port && port != kEmulatedPort; }
};

struct VirtualUsrpSettings {
  std::string air = "default";
  double slow_motion = 1;
  hw::virtual_usrp::RadioModel radio_model = hw::virtual_usrp::RadioModel::generic;
  std::optional<double> amplifier_settling_us;
  hw::virtual_usrp::FaultConfig fault;
};

}  // namespace airsum::config
