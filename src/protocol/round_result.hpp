#pragma once

#include <array>
#include <optional>
#include <vector>

#include "control/slot_window.hpp"
#include "core/device_id.hpp"
#include "core/ris_pattern.hpp"
#include "phy/analog/payload_modem.hpp"
#include "protocol/failure.hpp"

namespace airsum::protocol {

/// The server's measurements of one device's analog uplink.
struct UplinkMeasurement {
  std::optional<double> snr;  ///< Of one subcarrier at peak power; unset with reciprocity
  double phase_rad = 0;       ///< Phase error of the device's reference symbols
};

/// The server's last slot timer and RIS pattern, for reports.
struct ServerDiagnostics {
  std::optional<control::SlotWindow> timer_window;
  std::array<float, control::SlotWindow::kSlotCount> slot_counts{};  ///< Devices per slot
  RisPattern ris_pattern;
  phy::Numerology frame_numerology = phy::kDefaultNumerology;  ///< Of the last frame
};

/// What a replay needs to decode the server's captures of a usable round.
struct DecodeParameters {
  phy::Numerology numerology = phy::kDefaultNumerology;
  double divisor = 1;                ///< Of the assembled sum
  std::vector<phy::SymbolRun> runs;  ///< In time order
};

struct RoundResult {
  bool is_usable = false;
  std::vector<AttemptFailure> failures;         ///< One per failed attempt
  std::vector<DeviceId> senders;                ///< The devices in the mean
  std::vector<UplinkMeasurement> measurements;  ///< One per sender, on the analog uplink
  /// The distinct causes of symbols that were lost in attempts that did not fail.
  std::vector<AttemptFailure> frame_failures;
  std::vector<DeviceId> excluded_devices;  ///< Ready, but left out for an unusable link
  DecodeParameters decode_parameters;
  double level = 0;  ///< The mean divisor per sender, relative to the receiver's full scale
  std::optional<double> estimated_nmse;  ///< From the received samples alone
  double retransmitted_fraction = 0;   ///< Data symbols scheduled again, over those of the payload
  double doppler_hz = 0;               ///< The server's estimate
  Tick lead_ticks = 0;                 ///< Of the last attempt
  double total_weight = 1;             ///< The sum of the amplitudes, over the divisor
  std::optional<double> full_scale_w;  ///< Received power at the receiver's full scale
  Tick air_ticks = 0;                  ///< From the first beacon to the last sample
  Tick reciprocity_calibration_ticks =
      0;                          ///< The part of `air_ticks` spent on reciprocity calibration
  Tick ris_estimation_ticks = 0;  ///< The part of `air_ticks` spent on RIS channel estimation
  int collision_count = 0;        ///< Of backoff timers
};

/// The transfer of one quantised gradient on the digital uplink.
struct UplinkTransfer {
  DeviceId device_id;
  double bit_rate_bps;              ///< The modem uses the nearest MCS
  std::vector<std::uint8_t> bytes;  ///< Sized by the caller; complete if `is_delivered`
  bool is_delivered = false;
  double duration_s = 0;  ///< The device's transmit time, retransmissions included
};

}  // namespace airsum::protocol
