#include "protocol/device_context.hpp"

namespace airsum::protocol {

DeviceContext::DeviceContext(ProtocolSettings protocol_settings, DeviceId id,
                             hw::Radio& local_radio)
    : settings(std::move(protocol_settings)),
      numerology(settings.numerology),
      device_id(id),
      radio(local_radio, settings.get_normalized_carrier()),
      transceiver(numerology, radio),
      packet_codec(numerology) {}

phy::Spectrum DeviceContext::receive_symbol(Tick start, int period_count) {
  return transceiver.receive_averaged_symbol(
      start + rx_offset_ticks + numerology.get_window_start(), period_count);
}

}  // namespace airsum::protocol
