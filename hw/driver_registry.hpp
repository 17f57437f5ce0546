#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "hw/radio_session.hpp"

namespace airsum::hw {

/// A driver for radios that stream in real time. To add one, implement RadioUnit in its own
/// directory (see hw/streaming/radio_unit.hpp) and list it in hw/drivers.inc.
struct RadioDriver {
  /// The value of the setting `link` that selects this driver.
  std::string_view name;
  /// Throws InputError if the driver cannot use `config`. It accesses no hardware.
  void (*validate_unit)(const RadioUnitConfig& config);
  /// Whether `args` select a virtual USRP, to which the program then adds its emulator.
  bool (*is_virtual)(std::string_view args);
  /// Throws a RunError that names the node if a radio is missing, unlocked or unsynchronised, or
  /// rejects a setting.
  std::unique_ptr<RadioSession> (*open_session)(const RadioSessionConfig& config);
};

#define AIRSUM_RADIO_DRIVER(name) RadioDriver make_##name##_driver();
#include "hw/drivers.inc"
#undef AIRSUM_RADIO_DRIVER

std::span<const RadioDriver> get_radio_drivers();

/// Throws InputError if no driver is registered under `name`.
const RadioDriver& get_radio_driver(std::string_view name);

/// Returns the last value of `key` in RadioUnitConfig::args, or an empty string if it has none.
std::string get_device_argument(std::string_view args, std::string_view key);

}  // namespace airsum::hw
