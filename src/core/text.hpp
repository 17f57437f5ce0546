#pragma once

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

namespace airsum {

/// Returns the substrings between separators, or no substring if `text` is empty.
inline std::vector<std::string> split_string(std::string_view text, std::string_view separator) {
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

/// Truncates untrusted `text` to `max_length` and replaces non-printable characters with '?'.
inline std::string sanitize_text(std::string_view text, std::size_t max_length = 300) {
  std::string result(text.substr(0, max_length));
  std::ranges::replace_if(result, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return result;
}

}  // namespace airsum
