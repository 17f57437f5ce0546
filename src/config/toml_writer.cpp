// Formatting of settings: config.toml, the values that peers compare, and the reference page.

#include <fmt/format.h>

#include "config/toml.hpp"
#include "config/value_types.hpp"

namespace airsum::config {

std::string to_toml(Settings settings) {
  std::string text;
  std::string current_table;
  for (const Setting& setting : register_settings(settings)) {
    const auto [table, name] = split_key(setting.key);
    if (table != current_table) text += fmt::format("\n[{}]\n", current_table = table);
    text += fmt::format("{} = {}\n", name, setting.format());
  }
  return text;
}

std::string to_toml(const SweepTable& sweep) {
  std::string text = fmt::format("\n[sweep]\ntargets = [{}]\nbudgets_j = [{}]\n",
                                 fmt::join(sweep.targets, ", "), fmt::join(sweep.budgets_j, ", "));
  for (const auto& [name, steps] : sweep.axes) {
    text += name + " = [\n";
    for (const Assignments& step : steps) {
      std::vector<std::string> parts;
      for (const auto& [key, value] : step)
        parts.push_back((name == "case" ? key + " = " : "") + quote_toml_string(value));
      text += name == "case" ? fmt::format("  {{ {} }},\n", fmt::join(parts, ", "))
                             : "  " + parts.front() + ",\n";
    }
    text += "]\n";
  }
  return text;
}

SettingValues get_setting_values(Settings settings, Scope max_scope) {
  SettingValues values;
  for (const Setting& setting : register_settings(settings)) {
    if (setting.scope <= max_scope) values[setting.key] = setting.format();
  }
  return values;
}

std::optional<SettingDifference> find_first_difference(const SettingValues& local,
                                                       const SettingValues& remote) {
  for (const auto& [key, value] : local) {
    const auto other = remote.find(key);
    if (other == remote.end()) return SettingDifference{key, value, "unknown"};
    if (other->second != value) return SettingDifference{key, value, other->second};
  }
  return std::nullopt;
}

std::string format_settings_reference() {
  std::string text =
      "# Settings\n\n"
      "`airsum settings` prints this page. Settings come from the defaults, then a TOML file,\n"
      "then each `--set KEY=VALUE`. Keys and enumeration values are case-insensitive.\n\n"
      "The keys from `radio.args` to `radio.delay_ticks` may also be set for one node, in the\n"
      "tables `[radio.server]`, `[radio.device1]` and so on.\n";
  Settings defaults;
  std::optional<std::string> current_table;
  for (const Setting& setting : register_settings(defaults)) {
    if (const std::string table(split_key(setting.key).first); table != current_table) {
      current_table = table;
      text += fmt::format("\n## {}\n\n| Key | Default | Takes | Meaning |\n|---|---|---|---|\n",
                          table.empty() ? "Top level" : "[" + table + "]");
    }
    text += fmt::format("| `{}` | `{}` | {} | {} |\n", setting.key, setting.format(),
                        setting.accepted_values, setting.description);
  }
  return text;
}

}  // namespace airsum::config
