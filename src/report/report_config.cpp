#include "report/report_config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "config/radio_config.hpp"
#include "config/toml.hpp"

namespace airsum::report {
namespace {

/// Returns the minimum and maximum of the devices' mean SNRs.
std::pair<double, double> compute_snr_range_db(const config::Settings& settings) {
  const auto compute_snr = [&](DeviceId device_id) {
    return config::compute_mean_snr(settings, device_id);
  };
  const auto [min, max] =
      std::ranges::minmax(make_device_ids(settings.devices) | std::views::transform(compute_snr));
  return {power_to_db(min), power_to_db(max)};
}

const char* get_emulated_medium_name(const config::Settings& settings) {
  if (settings.uses_hardware_driver()) return "virtual USRPs";
  return settings.link == config::LinkKind::model ? "the paper's equations" : "emulated radios";
}

std::string describe_medium(const config::Settings& settings) {
  if (settings.is_error_free()) return "the error-free mean";
  if (!settings.is_emulated()) return "USRPs";
  const auto [min_db, max_db] = compute_snr_range_db(settings);
  return fmt::format("{} at {}{:.1f} dB", get_emulated_medium_name(settings),
                     max_db - min_db > 0.05 ? fmt::format("{:.1f} to ", min_db) : "", max_db);
}

}  // namespace

LinkDescription make_link_description(const config::Settings& settings) {
  return {settings.devices, describe_medium(settings)};
}

ReportConfig load_report_config(const std::filesystem::path& config_path) {
  config::SweepTable sweep_table;
  const config::Settings settings = config::load_settings(config_path, {}, &sweep_table);
  const control::Scheme scheme = settings.power.scheme;
  ReportConfig report_config{
      .device_count = settings.devices,
      .round_count = settings.rounds,
      .trial_count = settings.trials,
      .is_accuracy = settings.task.is_classification(),
      .is_error_free = settings.is_error_free(),
      .is_digital_uplink = settings.uses_digital_uplink(),
      .is_cda_scheme = scheme == control::Scheme::cda_f || scheme == control::Scheme::cda_a,
      .uses_iq_samples = settings.uses_iq_samples(),
      .is_fading_time_correlated = settings.uses_hardware_driver() || settings.doppler_hz > 0 ||
                                   settings.trace.path.has_value(),
      .ris_phase_bits = settings.channel.ris.shape.phase_bits,
      .sample_rate = settings.channel.sample_rate,
      .numerology = settings.protocol.numerology};
  if (sweep_table.axes.empty()) {
    report_config.link = make_link_description(settings);
    report_config.min_mean_snr_db = compute_snr_range_db(settings).first;
  }
  return report_config;
}

}  // namespace airsum::report
