// The resolved settings that the records depend on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "phy/numerology.hpp"

namespace airsum::config {
struct Settings;
}

namespace airsum::records {

struct SummaryConfig {
  int device_count = 1;
  bool is_digital_uplink = false;
  bool is_accuracy = false;  ///< Whether the score is an accuracy rather than an optimality gap
  std::string ris_kind = "none";  ///< none, simulated, fallback, emulated panel or panel
  std::vector<std::string> simulated_components{};
};

struct RecordingConfig {
  double sample_rate = 0;
  std::optional<double> frequency_hz;
  bool is_emulated = true;
  std::size_t value_count = 0;
  phy::Mapping mapping = phy::Mapping::real;
};

SummaryConfig make_summary_config(const config::Settings& settings);
RecordingConfig make_recording_config(const config::Settings& settings, std::size_t value_count);

/// Returns the largest payload length that the settings allow.
std::size_t get_max_value_count();

}  // namespace airsum::records
