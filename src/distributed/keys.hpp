#pragma once

#include <filesystem>

#include "distributed/transport.hpp"

namespace airsum::distributed {

/// Writes new keys to a new file with mode 0600.
void generate_keys(const std::filesystem::path& file);

TransportKeys read_keys(const std::filesystem::path& file);

}  // namespace airsum::distributed
