#pragma once

#include <cstddef>
#include <cstdint>

namespace airsum::protocol {

/// Parameters that all nodes share before the first frame.
struct CellConfig {
  int device_count = 1;
  std::size_t model_size = 0;
  std::uint32_t fingerprint = 0;     ///< CRC of all other settings that must match
  std::uint32_t image_checksum = 0;  ///< Of the training images; 0 at a server that has none

  /// The fingerprint in a status poll from a server that has the same images.
  [[nodiscard]] std::uint16_t get_short_fingerprint() const {
    return static_cast<std::uint16_t>(fingerprint ^ image_checksum);
  }
};

/// In seconds on the radio's clock.
struct InBandTimeouts {
  /// For all devices before the first round, and for a quorum afterwards.
  double join_s = 0;
  /// For the first gradient of a device that has responded.
  double first_gradient_s = 0;
  /// For a later gradient, in addition to twice the longest computation so far.
  double inactivity_s = 0;
};

/// Configuration of the server's end of the in-band backhaul.
struct InBandConfig {
  CellConfig cell{};
  int min_device_count = 1;  ///< The quorum of a round
  InBandTimeouts timeouts{};
  /// False on simulated time, where a round runs to its end so that a resumed trial is identical.
  bool is_interruptible = true;
};

}  // namespace airsum::protocol
