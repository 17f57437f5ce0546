#pragma once

#include "calibration/session.hpp"
#include "core/device_id.hpp"

namespace airsum::calibration {

/// A quick measurement of one device's link.
struct LinkReading {
  DeviceId device_id;
  std::optional<LinkCalibration> link{};  ///< Unset if a sync burst was not detected
  double headroom_db = 0;  ///< From its pilot to the full scale of the fuller of the two ADCs
};

/// Measures every link, as often as it is asked to. It adapts the receive gains.
class LinkMonitor {
 public:
  /// The arguments are those of CalibrationSession.
  LinkMonitor(const protocol::ProtocolSettings& settings, std::span<hw::Radio* const> radios,
              std::function<void()> align_clocks)
      : session_(settings, radios, std::move(align_clocks)) {}

  /// Takes about 0.1 s of air time. Throws RunError if a radio faults repeatedly.
  std::vector<LinkReading> measure_links();

 private:
  CalibrationSession session_;
};

/// Transmits the pilot at peak power without a pause, until `is_done` returns true. Throws RunError
/// at a fault of the radio.
void transmit_steady_signal(const protocol::ProtocolSettings& settings, hw::Radio& radio,
                            int node_id, const std::function<bool()>& is_done);

}  // namespace airsum::calibration
