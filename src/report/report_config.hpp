// The resolved settings that a report depends on.
#pragma once

#include <filesystem>
#include <string>

#include "phy/numerology.hpp"

namespace airsum::config {
struct Settings;
}

namespace airsum::report {

struct LinkDescription {
  int device_count = 1;
  std::string medium;  ///< For example "emulated radios at 20.0 dB"
};

struct ReportConfig {
  int device_count = 1;
  int round_count = 1;
  int trial_count = 1;
  bool is_accuracy = false;  ///< Whether the score is an accuracy rather than an optimality gap
  bool is_error_free = false;
  bool is_digital_uplink = false;
  bool is_cda_scheme = false;  ///< Whether power.scheme is cda-f or cda-a
  bool uses_iq_samples = false;
  bool is_fading_time_correlated = false;
  int ris_phase_bits = 1;
  double sample_rate = 0;
  phy::Numerology numerology = phy::kDefaultNumerology;
  // Not set for a sweep with axes, in which they differ between points.
  LinkDescription link{};
  double min_mean_snr_db = 0;  ///< The lowest of the devices' fading-averaged SNRs
};

LinkDescription make_link_description(const config::Settings& settings);

/// Reads the config.toml of a run, a sweep or a calibration.
ReportConfig load_report_config(const std::filesystem::path& config_path);

}  // namespace airsum::report
