#pragma once

#include <optional>
#include <string>
#include <vector>

namespace airsum::learning {

/// Columns are given by name, or by number from 1.
struct TableSettings {
  std::optional<std::string> label;                         ///< Unset: the last column
  std::optional<std::vector<std::string>> feature_columns;  ///< Unset: all others
  std::optional<bool> header;                               ///< Unset: detected
};

}  // namespace airsum::learning
