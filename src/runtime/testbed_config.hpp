#pragma once

#include <filesystem>

#include "calibration/calibration.hpp"
#include "hw/driver_registry.hpp"
#include "hw/virtual_usrp/emulator_config.hpp"
#include "protocol/settings.hpp"
#include "runtime/testbed_ris.hpp"

namespace airsum::config {
struct Settings;
}  // namespace airsum::config

namespace airsum::runtime {

struct TestbedConfig {
  /// Null for simulated radios on simulated time.
  const hw::RadioDriver* driver = nullptr;
  /// The radio units of all hosts.
  hw::RadioSessionConfig session;

  /// The channel of simulated radios and of virtual USRPs.
  hw::virtual_usrp::EmulatorConfig emulator;
  /// By node id. Applied to simulated radios only.
  std::vector<double> tx_gain_offsets_db;
  /// Set if the radios are virtual USRPs: the name under which `airsum air` runs their emulator.
  std::optional<std::string> emulator_name;
  double slow_motion = 1;

  /// Set if fading and RIS paths are applied to the devices' samples in software.
  std::optional<emulator::ChannelSettings> software_fading;
  std::optional<TestbedRisConfig> ris;
  int ris_element_count = 0;

  /// The part of the fingerprint that is known before the radios are open.
  calibration::TestbedFingerprint fingerprint;
  std::optional<std::filesystem::path> calibration_path;
  /// Testbed::make_protocol_settings adds the payload size and what depends on the open radios.
  protocol::ProtocolSettings protocol;
};

/// Throws InputError for invalid radio settings.
TestbedConfig make_testbed_config(const config::Settings& settings, int trial = 1);

/// Throws InputError if the file csi.calibration is invalid or does not match the settings. It
/// opens no radio, so it cannot compare serial numbers of real ones.
void validate_calibration(const config::Settings& settings);

/// Throws InputError unless the file matches `fingerprint` and has at least `node_count` nodes.
calibration::Calibration load_calibration(const std::filesystem::path& path,
                                          const calibration::TestbedFingerprint& fingerprint,
                                          int node_count);

/// Adds what is known only once the radio is open.
void add_to_fingerprint(const hw::RadioStatus& status,
                        calibration::TestbedFingerprint& fingerprint);

}  // namespace airsum::runtime
