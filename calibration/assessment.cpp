#include "calibration/assessment.hpp"

#include <fmt/core.h>

namespace airsum::calibration {
namespace {

const char* describe_main_cause(const ErrorBudget& budget) {
  if (budget.noise >= std::max(budget.phase, budget.amplifier))
    return "noise: raise the transmit gains, or move the weakest device";
  return budget.phase > budget.amplifier
             ? "phase or channel drift: shorten the lead time, check the reference, or reduce "
               "motion near the antennas"
             : "amplifier distortion: lower the transmit gains";
}

}  // namespace

Assessment assess_calibration(const Calibration& calibration,
                              const protocol::ProtocolSettings& settings,
                              std::span<const double> max_tx_gains_db) {
  constexpr double kMinChangeDb = 3;
  const ErrorBudget budget = predict_error_budget(calibration, settings);
  const double nmse_db = power_to_db(budget.get_total());
  Assessment assessment;
  assessment.has_passed = nmse_db <= kMaxPassingNmseDb;
  assessment.message =
      assessment.has_passed
          ? fmt::format("PASS: the expected error of {:.1f} dB is within the limit of {} dB",
                        nmse_db, kMaxPassingNmseDb)
          : fmt::format(
                "FAIL: the expected error of {:.1f} dB is above the limit of {} dB. Most of it is "
                "{}",
                nmse_db, kMaxPassingNmseDb, describe_main_cause(budget));
  for (int node_id = 0; node_id < std::ssize(calibration.nodes); ++node_id) {
    const std::optional gain_db = find_number(calibration.fingerprint, node_id, "tx_gain_db");
    if (!gain_db) continue;
    double change_db = calibration.nodes[node_id].tx_gain_change_db.value;
    if (!max_tx_gains_db.empty())
      change_db = std::clamp(change_db, -*gain_db, max_tx_gains_db[node_id] - *gain_db);
    change_db = std::trunc(change_db);
    if (std::abs(change_db) >= kMinChangeDb)
      assessment.gain_advice.push_back({node_id, *gain_db + change_db, change_db});
  }
  return assessment;
}

std::string format_gain_advice(const GainAdvice& advice) {
  return fmt::format("radio.{} = {:g} ({:+g} dB)",
                     make_fingerprint_key(advice.node_id, "tx_gain_db"), advice.gain_db,
                     advice.change_db);
}

}  // namespace airsum::calibration
