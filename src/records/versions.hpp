#pragma once

#include <map>
#include <string>

namespace airsum::records {

/// Returns the versions of airsum, and of the compiler and libraries that affect numerical results.
std::map<std::string, std::string> get_versions();

}  // namespace airsum::records
