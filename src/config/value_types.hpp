#pragma once

// The value types of settings. Each type describes, parses and formats its valid values.

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "config/setting.hpp"

namespace airsum::config {

/// Converts to lower case and replaces '-' and ' ' with '_'. User input is compared in this form.
std::string normalize_name(std::string_view name);

/// Returns true if `text` is the value that leaves an optional setting unset.
inline bool is_auto(std::string_view text) { return normalize_name(text) == "auto"; }

std::string quote_toml_string(std::string_view text);

struct IntegerType {
  static constexpr ValueType kValueType = ValueType::integer;

  std::int64_t min_value;
  std::int64_t max_value;

  [[nodiscard]] std::string describe_values() const;
  [[nodiscard]] std::optional<std::int64_t> parse(std::string_view text) const;
  static std::string format(std::int64_t value) { return std::to_string(value); }
};

struct NumberType {
  static constexpr ValueType kValueType = ValueType::number;

  double min_value;
  double max_value;

  [[nodiscard]] std::string describe_values() const;
  [[nodiscard]] std::optional<double> parse(std::string_view text) const;
  static std::string format(double value);
};

/// Rows of one or two numbers, stored in row-major order. Brackets in the input are optional.
struct NumberListType {
  static constexpr ValueType kValueType = ValueType::number_list;

  const char* item_description;  ///< Human-readable
  std::vector<NumberType> columns;
  bool is_first_column_integer = false;
  std::size_t min_rows = 0;
  std::size_t max_rows = 1000;

  [[nodiscard]] std::string describe_values() const;
  [[nodiscard]] std::optional<std::vector<double>> parse(std::string_view text) const;
  [[nodiscard]] std::string format(const std::vector<double>& values) const;
};

/// A TOML array of strings, or a comma-separated list of names.
struct StringListType {
  static constexpr ValueType kValueType = ValueType::string_list;

  static std::string describe_values() { return "a list of names or numbers"; }
  static std::optional<std::vector<std::string>> parse(std::string_view text);
  static std::string format(const std::vector<std::string>& values);
};

struct BooleanType {
  static constexpr ValueType kValueType = ValueType::boolean;

  static std::string describe_values() { return "true or false"; }
  static std::optional<bool> parse(std::string_view text);
  static std::string format(bool value) { return value ? "true" : "false"; }
};

struct PathType {
  static constexpr ValueType kValueType = ValueType::path;

  static std::string describe_values() { return "a path"; }
  static std::optional<std::filesystem::path> parse(std::string_view text);
  static std::string format(const std::filesystem::path& value) {
    return quote_toml_string(value.string());
  }
};

struct StringType {
  static constexpr ValueType kValueType = ValueType::string;

  static std::string describe_values() { return "text"; }
  static std::optional<std::string> parse(std::string_view text) { return std::string(text); }
  static std::string format(const std::string& value) { return quote_toml_string(value); }
};

/// A string that is safe in a file name and in UHD device arguments.
struct IdentifierType : StringType {
  static constexpr ValueType kValueType = ValueType::identifier;

  static std::string describe_values() { return "a name of up to 64 letters, digits, - and _"; }
  static std::optional<std::string> parse(std::string_view text);
};

/// `names` is indexed by the underlying value of the enumeration.
struct EnumType {
  static constexpr ValueType kValueType = ValueType::enumeration;

  std::vector<std::string> names;

  [[nodiscard]] std::string describe_values() const;
  [[nodiscard]] std::optional<std::uint8_t> parse(std::string_view text) const;
  template <class Enum>
  [[nodiscard]] std::string format(Enum value) const {
    return quote_toml_string(names.at(std::to_underlying(value)));
  }
};

/// An enumeration whose values come from a registry, so it is stored by name.
struct NamedEnumType {
  static constexpr ValueType kValueType = ValueType::enumeration;

  EnumType choices;

  [[nodiscard]] std::string describe_values() const { return choices.describe_values(); }
  [[nodiscard]] std::optional<std::string> parse(std::string_view text) const;
  static std::string format(const std::string& value) { return quote_toml_string(value); }
};

}  // namespace airsum::config
