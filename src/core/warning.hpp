#pragma once

#include <string>

namespace airsum {

/// A non-fatal condition to report to the user.
struct Warning {
  std::string code;  ///< Stable across releases; docs/run-directory.md lists the codes
  std::string message;

  bool operator==(const Warning&) const = default;
};

}  // namespace airsum
