#pragma once

#include "control/rule.hpp"
#include "phy/digital/packet_codec.hpp"
#include "protocol/messages.hpp"

namespace airsum::protocol {

/// The receive amplitude that results from a timer, sent over the air.
struct Grant {
  static constexpr double kStepsPerDb = 256;

  std::uint16_t timer_id = 0;
  std::int32_t level_steps = 0;  ///< 24 bits, in steps of 1/256 dB

  /// Rounds the level down, so that no device exceeds peak power.
  static Grant from_level_db(std::uint16_t timer_id, double level_db);
  [[nodiscard]] double get_level_db() const { return level_steps / kStepsPerDb; }
  [[nodiscard]] double get_level() const { return db_to_amplitude(get_level_db()); }

  [[nodiscard]] phy::Packet to_packet(AttemptId id) const;
  /// Returns nullopt if the packet belongs to another round or attempt.
  static std::optional<Grant> from_packet(const phy::Packet& packet, AttemptId id);

  bool operator==(const Grant&) const = default;
};

/// The packet that a device sends instead of a timer if the power rule needs every metric.
phy::Packet pack_metric(const control::Metric& metric);
std::optional<control::Metric> unpack_metric(const phy::Packet& packet, DeviceId device_id);

}  // namespace airsum::protocol
