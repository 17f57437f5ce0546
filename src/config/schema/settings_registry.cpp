#include "config/schema/settings_registry.hpp"

namespace airsum::config {

std::vector<Setting> register_settings(Settings& settings) {
  SettingsRegistry registry;
  register_run_settings(registry, settings);
  register_learning_settings(registry, settings);
  register_power_settings(registry, settings);
  register_channel_settings(registry, settings);
  register_interference_settings(registry, settings);
  register_ris_settings(registry, settings);
  register_scheduler_settings(registry, settings);
  register_emulator_settings(registry, settings);
  register_protocol_settings(registry, settings);
  register_radio_settings(registry, settings);
  register_backhaul_settings(registry, settings);
  register_record_settings(registry, settings);
  return std::move(registry).release_descriptors();
}

}  // namespace airsum::config
