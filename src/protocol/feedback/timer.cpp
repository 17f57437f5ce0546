#include "protocol/feedback/timer.hpp"

#include "phy/analog/cyclic_shift.hpp"

namespace airsum::protocol {

std::optional<phy::Packet> ServerTimer::decode_packet(const phy::Spectrum& symbol) const {
  // The devices have inverted their channels.
  return packet_codec.decode(symbol, phy::make_unit_response(numerology));
}

phy::Spectrum DeviceTimer::make_slot_symbol(const control::SlotWindow& window,
                                            double value_db) const {
  return phy::make_cyclic_shift(numerology, window.get_slot(value_db), 1);
}

phy::Spectrum DeviceTimer::make_packet_symbol(const phy::Packet& packet) const {
  return packet_codec.encode(packet);
}

}  // namespace airsum::protocol
