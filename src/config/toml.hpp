#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "config/setting.hpp"
#include "config/settings.hpp"

namespace airsum::config {

/// Pairs of key and unparsed value.
using Assignments = std::vector<std::pair<std::string, std::string>>;

/// The [sweep] table of a settings file.
struct SweepTable {
  /// Each axis is a list of steps. A step of the axis `case` may set several keys.
  std::vector<std::pair<std::string, std::vector<Assignments>>> axes;
  std::vector<double> targets;
  std::vector<double> budgets_j;
};

/// Applies the defaults, then the TOML `file` (if not empty), then each KEY=VALUE of `overrides`.
/// The result is not resolved. Throws InputError for a [sweep] table if `sweep` is null.
Settings load_settings(const std::filesystem::path& file, std::span<const std::string> overrides,
                       SweepTable* sweep = nullptr);

/// `assignments` must have been validated by load_settings.
void apply_assignments(Settings& settings, const Assignments& assignments);

Settings load_resolved_settings(const std::filesystem::path& file,
                                std::span<const std::string> overrides);

/// Returns true if the TOML `file` has a [sweep] table. Throws InputError if it cannot be parsed.
bool has_sweep_table(const std::filesystem::path& file);

/// Formats all settings as TOML that load_settings reads back exactly.
std::string to_toml(Settings settings);

std::string to_toml(const SweepTable& sweep);

using SettingValues = std::map<std::string, std::string>;

/// Returns the TOML literal of each setting whose scope is at most `max_scope`.
SettingValues get_setting_values(Settings settings, Scope max_scope);

struct SettingDifference {
  std::string key;
  std::string local;
  std::string remote;
};

std::optional<SettingDifference> find_first_difference(const SettingValues& local,
                                                       const SettingValues& remote);

/// Returns the reference page in Markdown.
std::string format_settings_reference();

}  // namespace airsum::config
