#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "hw/radio.hpp"

namespace airsum::protocol {

/// Why an attempt cannot be used. The numbers are sent in reports, so append new causes, and add a
/// row for each to the table in failure.cpp.
enum class FailureCause : std::uint8_t {
  none,
  late_burst,
  underflow,
  overflow,
  radio_timeout,
  report_timeout,
  missed_beacon,
  low_snr,
  saturated,
  timer_detection_failed,
  missed_grant,
  clipped,
  check_failed,
  phase_error,
  lost_packet,
  late_command,
  time_jump,
  reference_unlocked,
  stream_error,
  driver_error,
  sync_failed,
  reciprocity_uncalibrated,
  command_decode_failed,
  device_not_joined,
  metric_decode_failed,
  blocks_lost,
  min_rate_unreachable,
  interference,
  false_timer_detection,
  doppler,
  delay_spread,
};

inline constexpr FailureCause kLastFailureCause = FailureCause::delay_spread;

/// The devices that receive a sync burst before the next sounding, if clocks are free.
enum class ResyncScope : std::uint8_t {
  none,
  failed_device,
  failed_device_if_late_again,  ///< Only if a longer lead has already been tried
  all_devices,
  all_devices_if_retry_failed,  ///< Not after the first attempt of a round
};

/// What follows a failure, in addition to a retry.
struct RecoveryAction {
  bool increase_lead = false;
  ResyncScope resynchronize = ResyncScope::none;
  /// Whether CSI acquisition may repeat its sounding within the same attempt.
  bool repeat_sounding = false;
  bool recalibrate_reciprocity = false;
  /// With reciprocity, lengthen the signals for a lower SNR.
  bool increase_margin = false;
  /// A retry on the same channel realisation would fail too.
  bool wait_for_new_fading = false;
  /// If no retry remains, the round may continue without the device.
  bool exclude_device = false;
  /// The radio is inoperative: a device process that keeps failing this way disconnects.
  bool leave_session = false;
};

struct FailureInfo {
  FailureCause cause;
  std::string_view code;  ///< Stored in summary.json and checkpoints, so it never changes
  /// Follows the node's name. It is written to CSV cells, so it contains no comma.
  std::string_view message;
  /// The device did not receive a signal of the server, and is resynchronised. This can be the
  /// effect of another node's fault, so any other failure reported for the attempt takes priority.
  bool is_missed_signal = false;
  /// A device that reports this sent no data in the affected frames, so the others remain valid.
  bool is_frame_local = false;
  RecoveryAction recovery{};
  std::string_view suggested_fix;  ///< For the operator of a testbed
};

/// Returns one row per cause, in the order of FailureCause.
std::span<const FailureInfo> get_failure_table();
const FailureInfo& get_failure_info(FailureCause cause);
std::optional<FailureCause> find_failure_cause(std::string_view code);

FailureCause to_failure_cause(hw::Fault fault);

struct AttemptFailure {
  int node_id = 0;  ///< 0 is the server; a device's is its number
  FailureCause cause = FailureCause::none;

  explicit operator bool() const { return cause != FailureCause::none; }
  auto operator<=>(const AttemptFailure&) const = default;
};

/// Returns the node's name and the message, as in "device 3 missed the grant".
std::string format_failure(AttemptFailure failure);

}  // namespace airsum::protocol
