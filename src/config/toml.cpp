#include "config/toml.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <boost/algorithm/string.hpp>
#include <set>

#include "config/key_suggestion.hpp"
#include "config/value_types.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "io/files.hpp"

namespace airsum::config {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFileBytes = 65'536;
/// The parser recurses once for each dot of a key.
constexpr std::ptrdiff_t kMaxDots = 2000;

std::string strip_quotes(std::string text) {
  boost::trim(text);
  const bool is_quoted = text.size() > 1 && text.front() == text.back() &&
                         (text.front() == '"' || text.front() == '\'');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

/// Assigns setting values by key. `location` is the prefix of each error message.
class SettingsLoader {
 public:
  SettingsLoader(Settings& settings, SweepTable* sweep)
      : settings_(settings), sweep_(sweep), descriptors_(register_settings(settings)) {}

  const Setting& find_setting(std::string_view location, std::string_view key) {
    const std::optional<int> node_id = parse_node_id(normalize_name(key));
    if (node_id && settings_.radio.nodes.try_emplace(*node_id).second)
      descriptors_ = register_settings(settings_);
    const auto match = std::ranges::find(descriptors_, normalize_name(key), &Setting::key);
    if (match != descriptors_.end()) return *match;
    throw InputError(
        fmt::format("{}: unknown setting '{}'; {}", location, key, format_suggestion(key)));
  }

  void assign_value(std::string_view location, std::string_view key, const std::string& value) {
    const Setting& setting = find_setting(location, key);
    if (setting.parse(boost::trim_copy(value))) return;
    throw InputError(fmt::format("{}: {} must be {}, not '{}'", location, setting.key,
                                 setting.accepted_values, value));
  }

  /// Calls `visitor` with the dotted key of each value in `table` and in its nested tables.
  void visit_values(const toml::table& table, const std::string& prefix,
                    const std::function<void(const std::string&, const toml::node&)>& visitor) {
    for (const auto& [name, node] : table) {
      const std::string key = prefix + std::string(name.str());
      node.is_table() ? visit_values(*node.as_table(), key + ".", visitor) : visitor(key, node);
    }
  }

  void assign_file(const fs::path& file, const toml::table& table) {
    std::map<toml::source_position, std::pair<std::string, const toml::node*>> sweep_entries;
    visit_values(table, "", [&](const std::string& key, const toml::node& node) {
      if (normalize_name(key).starts_with(kSweepPrefix)) {
        sweep_entries[node.source().begin] = {key.substr(kSweepPrefix.size()), &node};
        return;
      }
      const std::string location = format_location(file, node);
      if (const std::string canonical_key = find_setting(location, key).key;
          !assigned_keys_.insert(canonical_key).second) {
        throw InputError(fmt::format("{}: {} is set twice", location, canonical_key));
      }
      assign_value(location, key, format_node(location, key, node));
    });
    for (const auto& [position, entry] : sweep_entries)
      add_sweep_entry(file, entry.first, *entry.second);
  }

  void assign_override(const std::string& key, const std::string& value) {
    if (!normalize_name(key).starts_with(kSweepPrefix)) {
      assign_value("--set", key, strip_quotes(value));
      if (sweep_ != nullptr) remove_axis(find_setting("--set", key).key);
      return;
    }
    std::vector values = split_string(
        boost::trim_copy_if(value, [](char c) { return c == '[' || c == ']' || c == ' '; }), ",");
    std::ranges::transform(values, values.begin(), strip_quotes);
    add_sweep_values("--set", fs::current_path(), key.substr(kSweepPrefix.size()), values);
  }

  void resolve_relative_paths(const fs::path& base_directory) {
    for (const Setting& setting : descriptors_) {
      if (setting.type != ValueType::path) continue;
      std::optional<fs::path>& path = *setting.path;
      if (path) path = base_directory / *path;
    }
  }

 private:
  static constexpr std::string_view kSweepPrefix = "sweep.";

  static std::string format_location(const fs::path& file, const toml::node& node) {
    return fmt::format("{}:{}", file.string(), node.source().begin.line);
  }

  [[nodiscard]] std::string format_suggestion(std::string_view unknown_key) const {
    const Setting* setting = suggest_setting(unknown_key, descriptors_);
    if (setting == nullptr) return "`airsum settings` lists all keys";
    return fmt::format("did you mean '{}'?\n  {}. Takes {}", setting->key, setting->description,
                       setting->accepted_values);
  }

  /// Converts a TOML value to the input of `Setting::parse`. Only list settings accept an array.
  std::string format_node(std::string_view location, std::string_view key, const toml::node& node) {
    if (const auto value = format_scalar(node)) return *value;
    const auto type =
        node.is_array() ? std::optional(find_setting(location, key).type) : std::nullopt;
    if (type == ValueType::number_list || type == ValueType::string_list) {
      std::vector<std::string> items;
      for (const toml::node& item : *node.as_array()) {
        const std::string text = format_node(location, key, item);
        items.push_back(type == ValueType::string_list ? quote_toml_string(text) : text);
      }
      return fmt::format("[{}]", fmt::join(items, ", "));
    }
    throw InputError(fmt::format("{}: {} must be one value, not a list or a date", location, key));
  }

  SweepTable& get_sweep_table(std::string_view location) {
    if (sweep_ != nullptr) return *sweep_;
    throw InputError(fmt::format("{}: [sweep] is for `airsum sweep`", location));
  }

  void remove_axis(const std::string& key) {
    std::erase_if(sweep_->axes, [&](const auto& axis) { return axis.first == key; });
  }

  /// Validates a sweep value and returns it in canonical form, with a path made absolute.
  static Assignments::value_type normalize_assignment(std::string_view location,
                                                      const fs::path& base_directory,
                                                      std::string_view key,
                                                      const std::string& value) {
    Settings scratch;
    SettingsLoader loader(scratch, nullptr);
    loader.assign_value(location, key, value);
    const Setting& setting = loader.find_setting(location, key);
    const auto path =
        setting.type == ValueType::path && !is_auto(value) ? PathType::parse(value) : std::nullopt;
    if (path) return {setting.key, fs::absolute(base_directory / *path)};
    return {setting.key,
            setting.type == ValueType::string ? value : strip_quotes(setting.format())};
  }

  void add_sweep_values(const std::string& location, const fs::path& base_directory,
                        const std::string& key, const std::vector<std::string>& values) {
    SweepTable& table = get_sweep_table(location);
    if (normalize_name(key) == "targets" || normalize_name(key) == "budgets_j") {
      std::vector<double>& numbers =
          normalize_name(key) == "targets" ? table.targets : table.budgets_j;
      numbers.clear();
      for (const std::string& value : values) {
        const auto number = NumberType{0, 1e300}.parse(value);
        if (!number)
          throw InputError(fmt::format("{}: sweep.{} takes non-negative numbers, not '{}'",
                                       location, key, value));
        numbers.push_back(*number);
      }
      return;
    }
    if (values.empty()) throw InputError(fmt::format("{}: sweep.{} has no values", location, key));
    std::vector<Assignments> steps(values.size());
    std::ranges::transform(values, steps.begin(), [&](const std::string& value) {
      return Assignments{normalize_assignment(location, base_directory, key, value)};
    });
    const std::string canonical_key = steps.front().front().first;
    remove_axis(canonical_key);
    table.axes.emplace_back(canonical_key, steps);
  }

  void add_sweep_entry(const fs::path& file, const std::string& key, const toml::node& node) {
    const std::string location = format_location(file, node);
    if (node.is_array_of_tables() && normalize_name(key) == "case") {
      std::vector<Assignments>& steps =
          get_sweep_table(location).axes.emplace_back("case", 0).second;
      for (const toml::node& step : *node.as_array()) {
        std::map<toml::source_position, Assignments::value_type> assignments_by_position;
        visit_values(*step.as_table(), "",
                     [&](const std::string& case_key, const toml::node& value) {
                       assignments_by_position[value.source().begin] =
                           normalize_assignment(format_location(file, value), file.parent_path(),
                                                case_key, format_node(location, case_key, value));
                     });
        steps.emplace_back();
        for (const auto& [position, assignment] : assignments_by_position)
          steps.back().push_back(assignment);
      }
      return;
    }
    std::vector<std::string> values;
    if (!node.is_array()) values.push_back(format_node(location, key, node));
    if (const toml::array* list = node.as_array()) {
      for (const toml::node& value : *list) values.push_back(format_node(location, key, value));
    }
    add_sweep_values(location, file.parent_path(), key, values);
  }

  static std::optional<std::string> format_scalar(const toml::node& node) {
    if (const auto* value = node.as_integer()) return IntegerType::format(value->get());
    if (const auto* value = node.as_floating_point()) return NumberType::format(value->get());
    if (const auto* value = node.as_boolean()) return BooleanType::format(value->get());
    return node.value<std::string>();
  }

  Settings& settings_;
  SweepTable* sweep_;
  std::vector<Setting> descriptors_;
  std::set<std::string> assigned_keys_;
};

std::string_view get_line(std::string_view text, std::size_t line_number) {
  for (; line_number > 1; --line_number) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, std::min<std::size_t>(text.find_first_of("\r\n"), 100));
}

toml::table parse_file(const fs::path& path) {
  const std::string text = io::read_file(path, kMaxFileBytes);
  if (std::ranges::count(text, '.') > kMaxDots) {
    throw InputError(fmt::format("cannot read {}: a settings file may have at most {} dots",
                                 path.string(), kMaxDots));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    throw InputError(
        fmt::format("{}:{}: {}\n  {}\nSettings files are TOML in UTF-8: key = value, "
                    "with text in \"quotes\"",
                    path.string(), line, error.description(), get_line(text, line)));
  }
}

}  // namespace

void apply_assignments(Settings& settings, const Assignments& assignments) {
  SettingsLoader loader(settings, nullptr);
  for (const auto& [key, value] : assignments) loader.assign_value("[sweep]", key, value);
}

Settings load_settings(const fs::path& file, std::span<const std::string> overrides,
                       SweepTable* sweep) {
  Settings settings;
  SettingsLoader loader(settings, sweep);
  if (!file.empty()) {
    loader.assign_file(file, parse_file(file));
    loader.resolve_relative_paths(file.parent_path());
  }
  for (const std::string& pair : overrides) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--set takes KEY=VALUE, not '{}'", pair));
    }
    loader.assign_override(boost::trim_copy(pair.substr(0, equals)), pair.substr(equals + 1));
  }
  loader.resolve_relative_paths(fs::current_path());
  return settings;
}

bool has_sweep_table(const fs::path& file) {
  bool has_sweep = false;
  for (const auto& [name, node] : parse_file(file))
    has_sweep |= normalize_name(name.str()) == "sweep" && node.is_table();
  return has_sweep;
}

Settings load_resolved_settings(const fs::path& file, std::span<const std::string> overrides) {
  Settings settings = load_settings(file, overrides);
  resolve_settings(settings);
  return settings;
}

}  // namespace airsum::config
