#include "core/checksum.hpp"

#include <zlib.h>
#include <format>

namespace airsum {

std::uint32_t compute_crc32(std::span<const std::uint8_t> bytes, std::uint32_t previous_crc) {
  return bytes.empty() ? previous_crc : crc32_z(previous_crc, bytes.data(), bytes.size());
}

std::optional<std::string> find_checksum_mismatch(const ChecksumMap& expected,
                                                  const ChecksumMap& actual) {
  for (const auto& [name, value] : expected) {
    const auto actual_entry = actual.find(name);
    if (actual_entry == actual.end() || actual_entry->second == value) continue;
    return std::format("{} has different content: expected CRC-32 {:08x}, got {:08x}", name, value,
                       actual_entry->second);
  }
  return std::nullopt;
}

}  // namespace airsum
