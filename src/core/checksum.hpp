#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace airsum {

/// CRC-32, as in zlib. `previous_crc` is the CRC of the preceding bytes.
std::uint32_t compute_crc32(std::span<const std::uint8_t> bytes, std::uint32_t previous_crc = 0);

inline std::uint32_t compute_crc32(std::string_view bytes, std::uint32_t previous_crc = 0) {
  return compute_crc32(std::span(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()),
                       previous_crc);
}

/// Content checksums by human-readable name. The names are stored in files and sent to peers.
using ChecksumMap = std::map<std::string, std::uint32_t>;

/// Describes the first entry that is in both maps with different values.
std::optional<std::string> find_checksum_mismatch(const ChecksumMap& expected,
                                                  const ChecksumMap& actual);

}  // namespace airsum
