#pragma once

#include <string>

namespace airsum {

/// `byte_count` bytes, at most 256, from the system's random source, in lower-case hexadecimal.
std::string generate_hex_secret(std::size_t byte_count);

}  // namespace airsum
