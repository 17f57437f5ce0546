#pragma once

#include "core/device_id.hpp"
#include "phy/digital/packet_codec.hpp"
#include "phy/sync/clock_corrected_radio.hpp"
#include "phy/transceiver.hpp"
#include "protocol/messages.hpp"
#include "protocol/settings.hpp"
#include "protocol/tx_stats.hpp"

namespace airsum::protocol {

/// The radio and its timing, which all components of a device use. Ticks are the server's.
struct DeviceContext {
  DeviceContext(ProtocolSettings protocol_settings, DeviceId id, hw::Radio& local_radio);
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;

  /// Returns the start of a burst that the server must receive at `rx_start`.
  [[nodiscard]] Tick get_tx_start(Tick rx_start) const {
    return rx_start + rx_offset_ticks - timing_advance_ticks;
  }

  /// Averages a repeated symbol that the server sent from `start`.
  phy::Spectrum receive_symbol(Tick start, int period_count);

  const ProtocolSettings settings;
  const phy::Numerology numerology;
  const DeviceId device_id;
  phy::ClockCorrectedRadio radio;
  phy::Transceiver transceiver;
  phy::PacketCodec packet_codec;
  DeviceTxStats tx_stats;

  /// The last one received. A later command that requires a report replaces only its `id`.
  StartAttemptCommand attempt;
  Tick rx_offset_ticks = 0;  ///< Delay of the last beacon relative to its schedule
  Tick timing_advance_ticks = 0;
};

}  // namespace airsum::protocol
