#include "runtime/testbed_config.hpp"

#include <fmt/core.h>

#include "config/channel_files.hpp"
#include "config/module_settings.hpp"
#include "config/radio_config.hpp"
#include "core/error.hpp"

namespace airsum::runtime {
namespace {

/// The serial of an emulated radio contains the seed, which determines its impairments.
calibration::TestbedFingerprint make_configured_fingerprint(const config::Settings& settings) {
  const auto format_value = [](double value) { return fmt::format("{:.12g}", value); };
  calibration::TestbedFingerprint fingerprint{
      {"phy.sample_rate", format_value(settings.channel.sample_rate)},
      {"radio.frequency_hz", format_value(settings.channel.clock.carrier_hz)},
      {"clock.source", settings.uses_free_clocks() ? "free" : "shared"}};
  if (settings.is_emulated()) {
    fingerprint["emulator.image_dbc"] = format_value(settings.channel.front_end.image_dbc);
    fingerprint["emulator.leakage_dbc"] = format_value(settings.channel.front_end.leakage_dbc);
  }
  for (const std::vector<int>& node_ids : config::group_nodes_by_unit(settings)) {
    const hw::RadioUnitConfig unit = config::make_radio_unit_config(settings, node_ids);
    for (const hw::RadioNodeConfig& node : unit.nodes) {
      const auto set_property = [&](const char* name, std::string value) {
        fingerprint[calibration::make_fingerprint_key(node.node_id, name)] = std::move(value);
      };
      set_property("tx_gain_db", format_value(node.tx_gain_db));
      set_property("rx_gain_db", node.rx_gain_db ? format_value(*node.rx_gain_db) : "auto");
      set_property("antennas", fmt::format("{} {}", node.tx_antenna, node.rx_antenna));
      if (unit.delay_ticks || !settings.uses_hardware_driver())
        set_property("delay_ticks", std::to_string(unit.delay_ticks.value_or(0)));
      if (settings.is_emulated()) {
        set_property("serial", fmt::format("emulated-{}-seed-{}", node.node_id, settings.seed));
      }
    }
  }
  return fingerprint;
}

hw::RadioSessionConfig make_session_config(const config::Settings& settings) {
  hw::RadioSessionConfig session{.units = {},
                                 .total_node_count = 1 + settings.devices,
                                 .sample_rate = settings.channel.sample_rate,
                                 .frequency_hz = settings.channel.clock.carrier_hz,
                                 .pad_ticks = config::get_pad_ticks(settings),
                                 .timeout_s = settings.radio.timeout_s,
                                 .use_realtime_priority = settings.radio.realtime,
                                 .has_common_pps = !settings.uses_free_clocks()};
  for (const std::vector<int>& node_ids : config::group_nodes_by_unit(settings)) {
    session.units.push_back(config::make_radio_unit_config(settings, node_ids));
  }
  return session;
}

TestbedRisConfig make_testbed_ris_config(const config::Settings& settings) {
  TestbedRisConfig ris;
  if (settings.ris.has_real_panel()) {
    ris.port = settings.ris.port;
  } else if (settings.ris.port) {
    const double time_scale =
        settings.uses_hardware_driver() ? settings.virtual_usrp.slow_motion : 0;
    ris.emulated_switch_s = 1e-3 * settings.ris.switch_ms * time_scale;
  }
  ris.switch_ticks = ms_to_ticks(settings.ris.switch_ms, settings.channel.sample_rate);
  ris.timeout_s = settings.ris.timeout_s;
  return ris;
}

}  // namespace

TestbedConfig make_testbed_config(const config::Settings& settings, int trial) {
  TestbedConfig testbed;
  if (settings.link != config::LinkKind::loopback) {
    config::validate_testbed(settings);
    testbed.driver = &hw::get_radio_driver(settings.radio.driver);
    if (config::uses_virtual_radios(settings)) testbed.emulator_name = settings.virtual_usrp.air;
  }
  testbed.session = make_session_config(settings);
  testbed.emulator = config::make_virtual_emulator_config(settings, trial);
  for (int node_id = 0; node_id <= settings.devices; ++node_id) {
    testbed.tx_gain_offsets_db.push_back(config::compute_tx_gain_offset_db(settings, node_id));
  }
  testbed.slow_motion = settings.virtual_usrp.slow_motion;
  if (settings.uses_software_fading()) {
    testbed.software_fading = settings.channel;
    testbed.software_fading->trace = config::load_channel_trace(settings);
  }
  if (settings.ris.elements > 0) testbed.ris = make_testbed_ris_config(settings);
  testbed.ris_element_count = settings.channel.ris.shape.element_count;
  testbed.fingerprint = make_configured_fingerprint(settings);
  testbed.calibration_path = settings.calibration_path;
  testbed.protocol = config::make_protocol_settings(settings, 1);
  testbed.protocol.is_realtime = testbed.driver != nullptr && settings.radio.realtime;
  testbed.protocol.is_lead_adaptive = !settings.radio.lead_ms;
  return testbed;
}

void validate_calibration(const config::Settings& settings) {
  if (!settings.calibration_path || !settings.uses_iq_samples()) return;
  load_calibration(*settings.calibration_path, make_configured_fingerprint(settings),
                   1 + settings.devices);
}

calibration::Calibration load_calibration(const std::filesystem::path& path,
                                          const calibration::TestbedFingerprint& fingerprint,
                                          int node_count) {
  calibration::Calibration stored = calibration::read_calibration(path, fingerprint);
  if (std::ssize(stored.nodes) >= node_count) return stored;
  throw InputError(fmt::format("{} has calibration values for {} nodes: expected {}", path.string(),
                               stored.nodes.size(), node_count));
}

void add_to_fingerprint(const hw::RadioStatus& status,
                        calibration::TestbedFingerprint& fingerprint) {
  fingerprint.emplace(calibration::make_fingerprint_key(status.node_id, "serial"), status.serial);
  fingerprint.emplace(calibration::make_fingerprint_key(status.node_id, "delay_ticks"),
                      std::to_string(status.delay_ticks));
}

}  // namespace airsum::runtime
