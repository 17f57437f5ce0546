#include "protocol/feedback/grant.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <utility>

namespace airsum::protocol {

Grant Grant::from_level_db(std::uint16_t timer_id, double level_db) {
  // The minimum level converts to an amplitude of exactly 0, and the maximum scales any noise to 0.
  return {timer_id, static_cast<std::int32_t>(
                        std::floor(std::clamp(level_db, -32'768.0, 1200.0) * kStepsPerDb))};
}

phy::Packet Grant::to_packet(AttemptId id) const {
  phy::Packet packet{id.attempt};
  boost::endian::store_big_u16(&packet[1], static_cast<std::uint16_t>(id.round));
  boost::endian::store_big_u16(&packet[3], timer_id);
  boost::endian::store_big_s24(&packet[5], level_steps);
  return packet;
}

std::optional<Grant> Grant::from_packet(const phy::Packet& packet, AttemptId id) {
  const Grant grant{boost::endian::load_big_u16(&packet[3]),
                    boost::endian::load_big_s24(&packet[5])};
  return grant.to_packet(id) == packet ? std::optional(grant) : std::nullopt;
}

phy::Packet pack_metric(const control::Metric& metric) {
  // Rounding to float must not raise the cap.
  const std::array fields{static_cast<float>(metric.gain * (1 - 1e-6)),
                          static_cast<float>(metric.rms)};
  return std::bit_cast<phy::Packet>(fields);
}

std::optional<control::Metric> unpack_metric(const phy::Packet& packet, DeviceId device_id) {
  const auto [gain, rms] = std::bit_cast<std::array<float, 2>>(packet);
  if (!(gain > 0 && rms >= 0 && std::isfinite(gain + rms))) return std::nullopt;
  return control::Metric{gain, rms, device_id};
}

}  // namespace airsum::protocol
