#pragma once

// The two ends of one timer, through which a feedback scheme sends and receives its symbols.

#include "protocol/feedback/grant.hpp"
#include "protocol/round_result.hpp"
#include "protocol/settings.hpp"

namespace airsum::protocol {

/// What both ends know about a timer.
struct Timer {
  const ProtocolSettings& settings;
  const phy::Numerology& numerology;
  phy::PacketCodec& packet_codec;
  AttemptId attempt_id;
  const TimerRequest& request;
  double target_rx_amplitude;  ///< Of each device's symbols
};

struct ServerTimer : Timer {
  std::span<const DeviceId> participants;
  std::span<const phy::Spectrum> symbols;  ///< The equalised sums of the devices' symbols
  ServerDiagnostics& diagnostics;

  [[nodiscard]] std::optional<phy::Packet> decode_packet(const phy::Spectrum& symbol) const;
};

struct DeviceTimer : Timer {
  int participant_index;
  /// For the time in which the level will be used. Its gain is that for the device's own gradient.
  control::Metric metric;

  [[nodiscard]] double get_cap_db() const { return amplitude_to_db(metric.cap()); }
  /// Returns the cyclic shift of the slot of `value_db` in `window`.
  [[nodiscard]] phy::Spectrum make_slot_symbol(const control::SlotWindow& window,
                                               double value_db) const;
  [[nodiscard]] phy::Spectrum make_packet_symbol(const phy::Packet& packet) const;
};

/// A device's consecutive symbols in a timer, with unit amplitude and before precoding.
struct TimerSymbols {
  int first_index = 0;
  boost::container::static_vector<phy::Spectrum, 2> symbols;
};

}  // namespace airsum::protocol
