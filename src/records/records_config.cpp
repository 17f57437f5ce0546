#include "records/records_config.hpp"

#include "config/settings.hpp"

namespace airsum::records {
namespace {

bool has_ris(const config::Settings& settings) {
  return settings.ris.elements > 0 && !settings.is_error_free();
}

const char* get_ris_kind_name(const config::Settings& settings) {
  if (!has_ris(settings)) return "none";
  if (settings.ris.port) return settings.ris.has_real_panel() ? "panel" : "emulated panel";
  return settings.uses_software_fading() ? "fallback" : "simulated";
}

std::vector<std::string> list_simulated_link_components(const config::Settings& settings) {
  if (settings.is_error_free()) return {"error-free mean"};
  if (settings.link == config::LinkKind::model)
    return {"channel", "noise", "synchronisation", "signalling"};
  if (!settings.is_emulated()) {
    if (settings.uses_software_fading()) return {"fading"};
    return {};
  }
  if (settings.uses_hardware_driver() || settings.uses_in_band_downlink())
    return {"radios", "channel", "noise", "clocks"};
  return {"radios", "channel", "noise", "clocks", "backhaul"};
}

std::vector<std::string> list_simulated_components(const config::Settings& settings) {
  std::vector components = list_simulated_link_components(settings);
  // With emulated radios, even a physical panel only controls a simulated RIS.
  if (has_ris(settings) && (settings.is_emulated() || settings.uses_software_fading()))
    components.emplace_back("ris");
  if (settings.uses_digital_uplink()) components.emplace_back("processors");
  return components;
}

}  // namespace

SummaryConfig make_summary_config(const config::Settings& settings) {
  return {.device_count = settings.devices,
          .is_digital_uplink = settings.uses_digital_uplink(),
          .is_accuracy = settings.task.is_classification(),
          .ris_kind = get_ris_kind_name(settings),
          .simulated_components = list_simulated_components(settings)};
}

RecordingConfig make_recording_config(const config::Settings& settings, std::size_t value_count) {
  return {.sample_rate = settings.channel.sample_rate,
          .frequency_hz = settings.radio.frequency_hz,
          .is_emulated = settings.is_emulated(),
          .value_count = value_count,
          .mapping = settings.protocol.mapping};
}

std::size_t get_max_value_count() { return config::kMaxValues; }

}  // namespace airsum::records
