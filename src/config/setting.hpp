#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace airsum::config {

struct Settings;

/// The set of processes that must use the same value of a setting.
enum class Scope : std::uint8_t {
  cluster,  ///< All processes of a trial, and a resumed run
  run,      ///< The server only; a resumed run keeps the value
  host,     ///< Local to one process
};

enum class ValueType : std::uint8_t {
  boolean,
  integer,
  number,
  string,
  identifier,
  enumeration,
  path,
  number_list,
  string_list,
};

/// Descriptor of one setting, bound to a field of a `Settings`. Parsing, validation, key
/// suggestions, the reference page and config.toml are generated from it.
struct Setting {
  std::string key;
  ValueType type;
  Scope scope;
  std::string description;
  std::string accepted_values;  ///< Human-readable: "a number from 0 to 1"
  /// Names of this setting in other software. They select a suggestion, and are not valid keys.
  std::vector<std::string_view> synonyms;
  /// Parses and stores an unquoted value. Returns false if the value is invalid.
  std::function<bool(std::string_view)> parse;
  /// Returns the current value as a TOML literal.
  std::function<std::string()> format;
  /// The bound field if `type` is `ValueType::path`, otherwise null.
  std::optional<std::filesystem::path>* path = nullptr;
};

/// The TOML literal of an unset optional setting.
inline constexpr std::string_view kAutoLiteral = R"("auto")";

/// Returns the descriptors of all settings, in reference page order. `settings` must outlive the
/// result.
std::vector<Setting> register_settings(Settings& settings);

/// Returns the node id of a key in [radio.server] (0) or [radio.deviceN] (N), or nullopt for any
/// other key.
std::optional<int> parse_node_id(std::string_view key);

/// Splits a dotted key into its table, which is empty at the top level, and its leaf name.
inline std::pair<std::string_view, std::string_view> split_key(std::string_view key) {
  const std::size_t dot = key.rfind('.');
  if (dot == std::string_view::npos) return {"", key};
  return {key.substr(0, dot), key.substr(dot + 1)};
}

}  // namespace airsum::config
