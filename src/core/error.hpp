#pragma once

#include <stdexcept>

namespace airsum {

/// The user's settings or files are invalid. Commands exit with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The input was valid, but the run could not finish. Commands exit with status 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace airsum
