#pragma once

// What a calibration means for a trial, and what to change.

#include "calibration/calibrate.hpp"

namespace airsum::calibration {

/// A trial passes if its predicted error is at most a tenth of the mean's power.
inline constexpr double kMaxPassingNmseDb = -10;

struct GainAdvice {
  int node_id;
  double gain_db;  ///< The new value of its tx_gain_db
  double change_db;
};

struct Assessment {
  bool has_passed = false;
  std::string message;  ///< Starts with PASS or FAIL
  std::vector<GainAdvice> gain_advice;
};

/// `max_tx_gains_db` is by node id, and is empty if the gains have no limit.
Assessment assess_calibration(const Calibration& calibration,
                              const protocol::ProtocolSettings& settings,
                              std::span<const double> max_tx_gains_db);

/// Returns, for example, "radio.device2.tx_gain_db = 71 (+11 dB)".
std::string format_gain_advice(const GainAdvice& advice);

}  // namespace airsum::calibration
