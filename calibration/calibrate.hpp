#pragma once

#include <functional>

#include "calibration/calibration.hpp"
#include "hw/radio.hpp"
#include "protocol/settings.hpp"

namespace airsum::calibration {

/// Calibrates a testbed. `radios[0]` is the server; see CalibrationSession for `align_clocks`. The
/// result's fingerprint is empty. Throws RunError if a node is not detected or its radio faults
/// repeatedly.
Calibration calibrate(const protocol::ProtocolSettings& settings,
                      std::span<hw::Radio* const> radios, std::function<void()> align_clocks);

/// Predicted NMSE by source, for independent gradients of equal norm.
struct ErrorBudget {
  double noise = 0;
  double phase = 0;  ///< Includes any other channel variation within a round
  double amplifier = 0;

  [[nodiscard]] double get_total() const { return noise + phase + amplifier; }
};

/// Predicts the NMSE on the channels as measured.
ErrorBudget predict_error_budget(const Calibration& calibration,
                                 const protocol::ProtocolSettings& settings);

/// The relative error that remains when a device predicts a fading `link`.
double compute_aging_error(const LinkCalibration& link, const protocol::ProtocolSettings& settings);

/// The transmit gain change in dB that minimises the sum of noise and distortion for `node_id`.
ScalarEstimate compute_optimal_tx_gain_change(const Calibration& calibration, int node_id);

/// Returns one message, with a suggested fix, for each problem of `node_id`.
std::vector<std::string> collect_warnings(const Calibration& calibration, int node_id,
                                          const protocol::ProtocolSettings& settings);

/// Describes each significant difference between `stored` and `current`. Empty if `stored` is still
/// valid.
std::vector<std::string> compare_calibrations(const NodeCalibration& stored,
                                              const NodeCalibration& current,
                                              const protocol::ProtocolSettings& settings);

/// The power of a DC offset relative to a signal at peak power.
inline double offset_to_dbc(std::complex<double> offset) {
  return power_to_db(std::norm(offset) / phy::kPeakPower);
}

}  // namespace airsum::calibration
