#pragma once

// Every message starts with a magic number and the protocol's version.

#include "core/binary_archive.hpp"

namespace airsum::distributed {

/// Increment on any change to the messages or to the air interface.
inline constexpr std::uint16_t kProtocolVersion = 3;

inline constexpr std::uint32_t kTrialMagic = 0x4D555341;  // "ASUM"
inline constexpr std::uint32_t kRadioMagic = 0x44525341;  // "ASRD"

template <class Message>
void serialize_envelope(Archive& archive, std::uint32_t expected_magic, Message& message) {
  std::uint32_t magic = expected_magic;
  std::uint16_t version = kProtocolVersion;
  archive(magic, version);
  archive.require(magic == kTrialMagic || magic == kRadioMagic,
                  "invalid magic number: not a message of airsum");
  archive.require(magic == expected_magic,
                  "one peer runs a trial, and the other a calibration or a monitor");
  if (version != kProtocolVersion) {
    throw FormatError("the peer uses version " + std::to_string(version) +
                      " of the protocol: expected version " + std::to_string(kProtocolVersion));
  }
  archive(message);
  archive.require_end();
}

template <class Message>
std::string write_message(std::uint32_t magic, Message& message) {
  Archive archive;
  serialize_envelope(archive, magic, message);
  return archive.release_bytes();
}

template <class Message>
Message read_message(std::uint32_t magic, std::string_view bytes) {
  Archive archive(bytes);
  Message message;
  serialize_envelope(archive, magic, message);
  return message;
}

}  // namespace airsum::distributed
