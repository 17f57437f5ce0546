#include "config/value_types.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>
#include <sstream>

#include "core/text.hpp"

namespace airsum::config {
namespace {

template <class T>
std::optional<T> parse_number(std::string_view text) {
  std::string digits(text.substr(text.starts_with('+') ? 1 : 0));
  std::erase(digits, '_');
  T value{};
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

/// Parses a TOML array of strings, whose elements may contain commas. Returns an empty vector for
/// any other input.
std::vector<std::string> parse_string_array(std::string_view text) try {
  if (!text.starts_with('[')) return {};
  const toml::table table = toml::parse(fmt::format("list = {}", text));
  std::vector<std::string> values;
  for (const toml::node& item : *table["list"].as_array()) {
    if (!item.is_string()) return {};
    values.push_back(item.value_or(std::string()));
  }
  return values;
} catch (const toml::parse_error&) {
  return {};
}

}  // namespace

std::string normalize_name(std::string_view name) {
  std::string normalized = boost::to_lower_copy(std::string(name));
  std::ranges::replace(normalized, '-', '_');
  std::ranges::replace(normalized, ' ', '_');
  return normalized;
}

std::string quote_toml_string(std::string_view text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(text),
                              toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string IntegerType::describe_values() const {
  return fmt::format("an integer from {} to {}", min_value, max_value);
}

std::optional<std::int64_t> IntegerType::parse(std::string_view text) const {
  auto value = parse_number<std::int64_t>(text);
  if (const auto real = parse_number<double>(text);
      !value && real && std::abs(*real) < 0x1p53 && *real == std::floor(*real)) {
    value = static_cast<std::int64_t>(*real);
  }
  return value && *value >= min_value && *value <= max_value ? value : std::nullopt;
}

std::string NumberType::describe_values() const {
  return fmt::format("a number from {:g} to {:g}", min_value, max_value);
}

std::optional<double> NumberType::parse(std::string_view text) const {
  const auto value = parse_number<double>(text);
  return value && *value >= min_value && *value <= max_value ? value : std::nullopt;
}

std::string NumberType::format(double value) { return fmt::to_string(value); }

std::string NumberListType::describe_values() const {
  return fmt::format("a list of up to {} {} from {:g} to {:g}", max_rows, item_description,
                     columns.back().min_value, columns.back().max_value);
}

std::optional<std::vector<double>> NumberListType::parse(std::string_view text) const {
  std::vector<std::string> tokens;
  boost::split(tokens, text, [](char c) { return std::string_view("[],; \t\n").contains(c); });
  std::erase(tokens, "");
  std::vector<double> values;
  for (const std::string& token : tokens) {
    const std::size_t column = values.size() % columns.size();
    const std::optional<double> value = columns[column].parse(token);
    if (!value || (is_first_column_integer && column == 0 && *value != std::floor(*value)))
      return std::nullopt;
    values.push_back(*value);
  }
  const std::size_t row_count = values.size() / columns.size();
  const bool has_valid_shape =
      row_count * columns.size() == values.size() && row_count >= min_rows && row_count <= max_rows;
  return has_valid_shape ? std::optional(values) : std::nullopt;
}

std::string NumberListType::format(const std::vector<double>& values) const {
  if (columns.size() == 1) return fmt::format("[{}]", fmt::join(values, ", "));
  std::vector<std::string> rows;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    rows.push_back(fmt::format("[{}, {}]", values[i], values[i + 1]));
  }
  return fmt::format("[{}]", fmt::join(rows, ", "));
}

std::optional<std::vector<std::string>> StringListType::parse(std::string_view text) {
  std::vector<std::string> values = parse_string_array(text);
  if (values.empty()) {
    const auto is_delimiter = [](char c) { return std::string_view("\"' \t").contains(c); };
    values = split_string(
        text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text, ",");
    for (std::string& value : values) boost::trim_if(value, is_delimiter);
  }
  if (values.empty() || std::ranges::contains(values, "")) return std::nullopt;
  return values;
}

std::string StringListType::format(const std::vector<std::string>& values) {
  std::vector<std::string> items(values.size());
  std::ranges::transform(values, items.begin(), quote_toml_string);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::optional<bool> BooleanType::parse(std::string_view text) {
  const std::string name = normalize_name(text);
  if (name == "true" || name == "false") return name == "true";
  return std::nullopt;
}

std::optional<std::filesystem::path> PathType::parse(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const char* home = std::getenv("HOME");
  if (text.starts_with("~/") && home != nullptr)
    return std::filesystem::path(home) / text.substr(2);
  return text;
}

std::optional<std::string> IdentifierType::parse(std::string_view text) {
  const auto is_identifier_character = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  if (text.empty() || text.size() > 64 || !std::ranges::all_of(text, is_identifier_character))
    return std::nullopt;
  return std::string(text);
}

std::string EnumType::describe_values() const {
  return fmt::format("{}{}", names.size() > 1 ? "one of " : "", fmt::join(names, ", "));
}

std::optional<std::uint8_t> EnumType::parse(std::string_view text) const {
  const auto match = std::ranges::find(names, normalize_name(text), normalize_name);
  if (match == names.end()) return std::nullopt;
  return match - names.begin();
}

std::optional<std::string> NamedEnumType::parse(std::string_view text) const {
  return choices.parse(text).transform([this](std::uint8_t index) { return choices.names[index]; });
}

}  // namespace airsum::config
