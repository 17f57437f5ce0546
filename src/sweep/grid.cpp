#include "sweep/grid.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>
#include "config/channel_files.hpp"
#include "config/ineffective_settings.hpp"
#include "config/radio_config.hpp"
#include "core/checksum.hpp"
#include "core/error.hpp"
#include "runtime/testbed_config.hpp"

namespace airsum::sweep {
namespace {

constexpr std::size_t kMaxPoints = 10'000;
constexpr std::size_t kMaxTrials = 10'000'000;
/// The analysis holds all trials of a point in memory.
constexpr double kMaxRoundsPerPoint = 2e8;

std::string make_step_label(const std::string& axis, const config::Assignments& step) {
  if (axis != "case") return step.front().second;
  std::string label;
  for (const auto& [key, value] : step)
    label += fmt::format("{}{}={}", label.empty() ? "" : " ", key, value);
  return label;
}

bool has_effect_at_any_point(const std::string& key, std::span<const Point> points) {
  return std::ranges::any_of(points, [&](const Point& point) {
    return config::find_no_effect_reason(key, point.settings, config::Command::sweep) == nullptr;
  });
}

std::set<std::string> collect_keys(std::span<const config::Assignments> steps) {
  return steps | std::views::join | std::views::keys | std::ranges::to<std::set>();
}

void resolve_and_validate(config::Settings& settings) {
  config::resolve_settings(settings);
  config::validate_single_host(settings);
  config::validate_channel_files(settings);
  runtime::validate_calibration(settings);
  if (settings.record_iq || settings.record_devices) {
    throw InputError(
        "record.iq and record.devices are for `airsum run`; a sweep stores only per-round "
        "statistics");
  }
  if (1.0 * settings.trials * settings.rounds > kMaxRoundsPerPoint) {
    throw InputError(fmt::format(
        "in a sweep, trials times rounds must be at most 200 million: trials={}, rounds={}",
        settings.trials, settings.rounds));
  }
}

}  // namespace

Grid::Grid(const std::filesystem::path& file, std::span<const std::string> overrides)
    : base_settings(config::load_settings(file, overrides, &table)) {
  std::size_t point_count = 1;
  for (const auto& [name, steps] : table.axes) {
    point_count *= steps.size();
    if (point_count > kMaxPoints)
      throw InputError(fmt::format("a sweep may have at most {} points", kMaxPoints));
  }
  for (std::size_t index = 0; index < point_count; ++index) {
    Point point{base_settings, {}, index == 0 ? 0 : get_trial_count()};
    for (std::size_t stride = point_count; const auto& [name, steps] : table.axes) {
      stride /= steps.size();
      const config::Assignments& step = steps[index / stride % steps.size()];
      config::apply_assignments(point.settings, step);
      point.labels.push_back(make_step_label(name, step));
    }
    try {
      resolve_and_validate(point.settings);
    } catch (const InputError& error) {
      throw InputError(fmt::format("at the sweep's point ({}): {}", fmt::join(point.labels, ", "),
                                   error.what()));
    }
    points.push_back(std::move(point));
    if (get_trial_count() > kMaxTrials)
      throw InputError(fmt::format("a sweep may have at most {} trials", kMaxTrials));
  }
}

const Point& Grid::find_point(std::size_t trial_index) const {
  return *(std::ranges::upper_bound(points, trial_index, {}, &Point::first_trial) - 1);
}

std::vector<Warning> Grid::find_ineffective_axes() const {
  std::vector<Warning> warnings;
  for (const auto& [name, steps] : table.axes) {
    const std::set keys = collect_keys(steps);
    if (keys.empty() || std::ranges::any_of(keys, [&](const std::string& key) {
          return has_effect_at_any_point(key, points);
        }))
      continue;
    warnings.push_back(config::make_ineffective_warning(
        fmt::format("the axis sweep.{} at any point", name),
        config::find_no_effect_reason(*keys.begin(), points.front().settings,
                                      config::Command::sweep)));
  }
  return warnings;
}

std::vector<Warning> Grid::find_ineffective_settings() const {
  std::set<std::string> checked_keys;
  std::vector<Warning> warnings;
  const auto check_keys = [&](const Point& point) {
    warnings.append_range(config::find_ineffective_settings(
        point.settings, config::Command::sweep, [&](const std::string& key) {
          return !checked_keys.insert(key).second || has_effect_at_any_point(key, points);
        }));
  };
  check_keys(points.front());
  // Later steps of a `case` axis can set additional keys.
  for (std::size_t stride = points.size(); const auto& [name, steps] : table.axes) {
    stride /= steps.size();
    for (std::size_t step = 1; name == "case" && step < steps.size(); ++step)
      check_keys(points[step * stride]);
  }
  return warnings;
}

// Only non-default values are hashed, so a setting added by a later release does not change the
// result.
std::uint32_t Grid::compute_fingerprint() const {
  const config::SettingValues defaults =
      config::get_setting_values(config::Settings(), config::Scope::run);
  std::string text;
  for (const auto& [key, value] : config::get_setting_values(base_settings, config::Scope::run)) {
    if (value != defaults.at(key)) text += fmt::format("{}={}\n", key, value);
  }
  return compute_crc32(text + config::to_toml(config::SweepTable{table.axes, {}, {}}));
}

}  // namespace airsum::sweep
