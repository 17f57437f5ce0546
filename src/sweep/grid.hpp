#pragma once

#include "config/toml.hpp"
#include "core/warning.hpp"
#include "sweep/point.hpp"

namespace airsum::sweep {

class Grid {
 public:
  /// Throws InputError if the settings of any point are inconsistent.
  Grid(const std::filesystem::path& file, std::span<const std::string> overrides);

  config::SweepTable table;
  config::Settings base_settings;  ///< Unresolved, so that each point derives its own defaults
  std::vector<Point> points;       ///< The last axis varies fastest

  [[nodiscard]] std::size_t get_trial_count() const {
    return points.back().first_trial + points.back().get_trial_count();
  }
  [[nodiscard]] const Point& find_point(std::size_t trial_index) const;
  [[nodiscard]] bool uses_hardware_driver() const {
    return std::ranges::any_of(
        points, [](const Point& point) { return point.settings.uses_hardware_driver(); });
  }
  /// A warning for each axis that has no effect at any point.
  [[nodiscard]] std::vector<Warning> find_ineffective_axes() const;
  /// A warning for each other setting that has no effect at any point.
  [[nodiscard]] std::vector<Warning> find_ineffective_settings() const;

  /// Returns a CRC-32 of the settings that the trial results depend on.
  [[nodiscard]] std::uint32_t compute_fingerprint() const;
};

}  // namespace airsum::sweep
