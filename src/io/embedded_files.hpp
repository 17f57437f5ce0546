#pragma once

#include <string_view>

namespace airsum::io {

/// Returns the content of a file that is embedded at build time. `file_name` has no directory.
std::string_view get_embedded_file(std::string_view file_name);

}  // namespace airsum::io
