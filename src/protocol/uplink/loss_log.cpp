#include "protocol/uplink/loss_log.hpp"

#include <algorithm>

namespace airsum::protocol {
namespace {

/// An attempt ends at this score. A loss adds 1 if fading or interference explains it, and
/// kFaultScore otherwise.
constexpr int kMaxStallScore = 40;
constexpr int kFaultScore = 8;
constexpr int kMaxSaturationCount = 2;
constexpr std::size_t kMaxFailureCount = 64;

}  // namespace

LossLog::LossLog() { frame_failures_.reserve(kMaxFailureCount); }

void LossLog::set_fading(bool is_fading, double aging_cycles) {
  constexpr double kMinAgingCycles = 0.003;
  attempt_.is_fading = is_fading;
  attempt_.is_aging = aging_cycles > kMinAgingCycles;
}

void LossLog::set_frame_overhead(double signalling_s, double command_gap_s) {
  constexpr double kSignallingPerScoreS = 0.025;
  constexpr double kGapPerScoreS = 0.01;
  const auto to_score = [](double score) {
    return static_cast<int>(std::clamp<double>(score, 1, kMaxStallScore));
  };
  attempt_.min_score = to_score(signalling_s / kSignallingPerScoreS);
  attempt_.fading_score = to_score(command_gap_s / kGapPerScoreS);
}

void LossLog::add_distinct(AttemptFailure failure) {
  if (failure && frame_failures_.size() < kMaxFailureCount &&
      !std::ranges::contains(frame_failures_, failure))
    frame_failures_.push_back(failure);
}

void LossLog::add_loss(AttemptFailure failure, bool is_stall, bool is_silent) {
  const bool is_external =
      failure.cause == FailureCause::interference || failure.cause == FailureCause::saturated;
  if (!is_external && attempt_.is_aging) {
    failure = {0, FailureCause::doppler};
    is_silent = false;
  }
  if (is_silent) {
    attempt_.silent_failure = failure;
  } else {
    add_distinct(failure);
  }
  if (!is_stall) return;
  attempt_.last_failure = failure;
  attempt_.is_last_silent = is_silent;
  attempt_.saturation_count += failure.cause == FailureCause::saturated ? 1 : 0;
  attempt_.stall_score += is_external ? attempt_.min_score : attempt_.get_loss_score(kFaultScore);
}

void LossLog::add_search_step() {
  attempt_.last_failure = {
      0, attempt_.is_aging ? FailureCause::doppler : FailureCause::timer_detection_failed};
  attempt_.is_last_silent = false;
  attempt_.stall_score += attempt_.get_loss_score(kFaultScore / 2);
}

void LossLog::add_absent_device(DeviceId device_id) {
  attempt_.last_failure = {device_id.get_number(), FailureCause::check_failed};
  attempt_.is_last_silent = false;
  attempt_.stall_score = kMaxStallScore;
}

bool LossLog::has_stalled() const {
  return attempt_.stall_score >= kMaxStallScore || attempt_.saturation_count >= kMaxSaturationCount;
}

void LossLog::finish_complete_attempt(AttemptFailure reported) {
  if ((attempt_.is_fading && reported.cause == FailureCause::clipped) ||
      (attempt_.is_aging && reported.cause == FailureCause::missed_grant))
    reported = {0, FailureCause::doppler};
  add_distinct(reported ? reported : attempt_.silent_failure);
}

// A report identifies the cause more precisely than the effect that the server detected, unless it
// is itself only the effect of fading, interference or a carrier offset.
AttemptFailure LossLog::select_failure(AttemptFailure reported,
                                       AttemptFailure carrier_offset) const {
  if (reported && !get_failure_info(reported.cause).is_frame_local) return reported;
  if (carrier_offset) return carrier_offset;
  const bool is_report_secondary = attempt_.last_failure && !attempt_.is_last_silent;
  return reported && !is_report_secondary ? reported : attempt_.last_failure;
}

}  // namespace airsum::protocol
