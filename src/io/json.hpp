#pragma once

#include <nlohmann/json.hpp>

#include "core/binary_archive.hpp"
#include "core/error.hpp"
#include "io/files.hpp"

namespace airsum::io {

using Json = nlohmann::ordered_json;

/// Returns JSON null if `value` is unset.
inline Json to_nullable_json(std::optional<double> value) { return value ? Json(*value) : Json(); }

/// Throws FormatError for nesting that could overflow the stack. A parser callback could check this
/// too, but makes the parser quadratic in the length of an array of objects.
inline void check_json_depth(std::string_view text) {
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t index = 0; index < text.size() && depth >= 0; ++index) {
    const char character = text[index];
    if (character == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      index += character == '\\' ? 1 : 0;
    } else if (character == ']' || character == '}') {
      --depth;
    } else if ((character == '[' || character == '{') && ++depth > 64) {
      throw FormatError("its nesting depth exceeds 64");
    }
  }
}

/// Parses a JSON file and returns the result of `convert`. Any failure throws an InputError that
/// includes `path`.
template <class Convert>
auto read_json(const std::filesystem::path& path, std::size_t max_bytes, Convert convert) {
  const std::string text = read_file(path, max_bytes);
  try {
    check_json_depth(text);
    return convert(Json::parse(text));
  } catch (const std::exception& error) {
    throw InputError("cannot read " + path.string() + ": " + error.what());
  }
}

}  // namespace airsum::io
