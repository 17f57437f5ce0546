#include "protocol/failure.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace airsum::protocol {
namespace {

constexpr std::string_view kFixHostLoad =
    "Leave radio.lead_ms at auto, lower phy.sample_rate, or reduce the host's load";
constexpr std::string_view kFixLinkBudget =
    "Check the cables, the antenna ports and radio.delay_ticks, or raise radio.tx_gain_db";
constexpr std::string_view kFixSaturation = "Lower radio.tx_gain_db, or add an attenuator";
constexpr std::string_view kFixReference =
    "Give every radio the same 10 MHz reference, and avoid movement near the antennas";
constexpr std::string_view kFixDistortion =
    "Look for interference, lower radio.tx_gain_db if the amplifier compresses, and check "
    "radio.delay_ticks";
constexpr std::string_view kFixDecoding =
    "Look for interference, avoid movement near the antennas, or raise radio.tx_gain_db";
constexpr std::string_view kFixRadio =
    "Check the radio's power and its link to the host, and lower phy.sample_rate";

constexpr auto kFailureTable = std::to_array<FailureInfo>({
    {.cause = FailureCause::none,
     .code = "none",
     .message = "had no failure",
     .recovery = {.repeat_sounding = true},
     .suggested_fix = kFixRadio},
    {.cause = FailureCause::late_burst,
     .code = "late_burst",
     .message = "sent a burst late",
     .recovery = {.increase_lead = true, .resynchronize = ResyncScope::failed_device_if_late_again},
     .suggested_fix = kFixHostLoad},
    {.cause = FailureCause::underflow,
     .code = "underflow",
     .message = "had a TX underflow within a burst",
     .recovery = {.increase_lead = true},
     .suggested_fix = kFixHostLoad},
    {.cause = FailureCause::overflow,
     .code = "overflow",
     .message = "had an RX overflow during a capture",
     .suggested_fix = kFixRadio},
    {.cause = FailureCause::radio_timeout,
     .code = "radio_timeout",
     .message = "timed out waiting for its radio",
     .recovery = {.leave_session = true},
     .suggested_fix = kFixRadio},
    {.cause = FailureCause::report_timeout,
     .code = "report_timeout",
     .message = "sent no attempt report before the timeout",
     .suggested_fix = "Check that the device's process is running, and its link to the server"},
    {.cause = FailureCause::missed_beacon,
     .code = "missed_beacon",
     .message = "did not detect the beacon",
     .is_missed_signal = true,
     .recovery = {.repeat_sounding = true, .increase_margin = true, .exclude_device = true},
     .suggested_fix = kFixLinkBudget},
    {.cause = FailureCause::low_snr,
     .code = "low_snr",
     .message = "has a pilot SNR below the minimum at the server",
     .recovery = {.repeat_sounding = true,
                  .increase_margin = true,
                  .wait_for_new_fading = true,
                  .exclude_device = true},
     .suggested_fix = kFixLinkBudget},
    {.cause = FailureCause::saturated,
     .code = "saturated",
     .message = "had its receiver saturated",
     .recovery = {.repeat_sounding = true, .recalibrate_reciprocity = true},
     .suggested_fix = kFixSaturation},
    {.cause = FailureCause::timer_detection_failed,
     .code = "timer_detection_failed",
     .message = "could not detect the timer slots",
     .recovery = {.resynchronize = ResyncScope::all_devices, .recalibrate_reciprocity = true},
     .suggested_fix = kFixDistortion},
    {.cause = FailureCause::missed_grant,
     .code = "missed_grant",
     .message = "missed the grant",
     .is_missed_signal = true,
     .is_frame_local = true,
     .recovery = {.increase_margin = true, .exclude_device = true},
     .suggested_fix = kFixLinkBudget},
    {.cause = FailureCause::clipped,
     .code = "clipped",
     .message = "would have exceeded peak power because the server missed its timer",
     .is_frame_local = true,
     .recovery = {.resynchronize = ResyncScope::all_devices, .recalibrate_reciprocity = true},
     .suggested_fix = kFixDistortion},
    {.cause = FailureCause::check_failed,
     .code = "check_failed",
     .message = "failed the round check: gain or timing error in its reference symbols",
     .recovery = {.resynchronize = ResyncScope::failed_device, .recalibrate_reciprocity = true},
     .suggested_fix = kFixDistortion},
    {.cause = FailureCause::phase_error,
     .code = "phase_error",
     .message = "failed the round check: phase error after the sounding (a carrier offset or a "
                "phase jump or fast fading)",
     .recovery = {.resynchronize = ResyncScope::all_devices_if_retry_failed,
                  .recalibrate_reciprocity = true},
     .suggested_fix = kFixReference},
    {.cause = FailureCause::lost_packet,
     .code = "lost_packet",
     .message = "lost a packet between its host and its radio",
     .suggested_fix = kFixRadio},
    {.cause = FailureCause::late_command,
     .code = "late_command",
     .message = "had a stream command rejected as late by its radio",
     .recovery = {.leave_session = true},
     .suggested_fix = kFixRadio},
    {.cause = FailureCause::time_jump,
     .code = "time_jump",
     .message = "had a discontinuity in its radio's time",
     .suggested_fix = kFixRadio},
    {.cause = FailureCause::reference_unlocked,
     .code = "reference_unlocked",
     .message = "lost the lock to its frequency reference",
     .recovery = {.leave_session = true},
     .suggested_fix = kFixReference},
    {.cause = FailureCause::stream_error,
     .code = "stream_error",
     .message = "had a stream error in its radio",
     .suggested_fix = kFixRadio},
    {.cause = FailureCause::driver_error,
     .code = "driver_error",
     .message = "had an error in its radio's driver (see radios.csv)",
     .recovery = {.leave_session = true},
     .suggested_fix = kFixRadio},
    {.cause = FailureCause::sync_failed,
     .code = "sync_failed",
     .message = "did not synchronise to the server's clock (low SNR or a frequency offset above "
                "clock.ppm)",
     .is_missed_signal = true,
     .recovery = {.repeat_sounding = true, .exclude_device = true},
     .suggested_fix = kFixLinkBudget},
    {.cause = FailureCause::reciprocity_uncalibrated,
     .code = "reciprocity_uncalibrated",
     .message = "had no reciprocity calibration for its current RX gain",
     .recovery = {.recalibrate_reciprocity = true},
     .suggested_fix = "The retry recalibrates. If the RX gain keeps changing, look for "
                      "interference or lower radio.tx_gain_db"},
    {.cause = FailureCause::command_decode_failed,
     .code = "command_decode_failed",
     .message = "did not decode the server's start command or CSI feedback",
     .recovery = {.repeat_sounding = true},
     .suggested_fix = kFixLinkBudget},
    {.cause = FailureCause::device_not_joined,
     .code = "device_not_joined",
     .message = "did not receive the model broadcast (it is off or its SNR is below phy.floor_db)",
     .recovery = {.wait_for_new_fading = true},
     .suggested_fix = kFixLinkBudget},
    {.cause = FailureCause::metric_decode_failed,
     .code = "metric_decode_failed",
     .message = "sent a gain and norm packet that the server could not decode",
     .recovery = {.resynchronize = ResyncScope::failed_device, .recalibrate_reciprocity = true},
     .suggested_fix = kFixDecoding},
    {.cause = FailureCause::blocks_lost,
     .code = "blocks_lost",
     .message = "did not deliver every block of its gradient",
     .suggested_fix = kFixDecoding},
    {.cause = FailureCause::min_rate_unreachable,
     .code = "min_rate_unreachable",
     .message = "found no device that can reach adaptive.min_rate_bps",
     .suggested_fix = "Lower adaptive.min_rate_bps, or raise the devices' SNR"},
    {.cause = FailureCause::interference,
     .code = "interference",
     .message = "detected an interference burst",
     .recovery = {.repeat_sounding = true},
     .suggested_fix =
         "Move radio.frequency_hz away from other transmitters, or connect the radios by cable"},
    {.cause = FailureCause::false_timer_detection,
     .code = "false_timer_detection",
     .message = "detected a false or late timer: every device reported over 3 dB of power headroom",
     .suggested_fix = kFixDistortion},
    {.cause = FailureCause::doppler,
     .code = "doppler",
     .message =
         "measured a Doppler spread that is too large to predict the channel over the lead time",
     .suggested_fix =
         "Shorten radio.lead_ms, raise phy.sample_rate, or avoid movement near the antennas"},
    {.cause = FailureCause::delay_spread,
     .code = "delay_spread",
     .message = "has a delay spread that exceeds the cyclic prefix (at most 110 samples from the "
                "first path to the last)",
     .recovery = {.wait_for_new_fading = true},
     .suggested_fix =
         "Lower phy.sample_rate, and leave phy.fft_size and phy.cyclic_prefix at auto"},
});

static_assert(kFailureTable.size() == std::to_underlying(kLastFailureCause) + 1);

}  // namespace

std::span<const FailureInfo> get_failure_table() { return kFailureTable; }

const FailureInfo& get_failure_info(FailureCause cause) {
  return kFailureTable.at(std::to_underlying(cause));
}

std::optional<FailureCause> find_failure_cause(std::string_view code) {
  const auto* const row = std::ranges::find(kFailureTable, code, &FailureInfo::code);
  return row == kFailureTable.end() ? std::nullopt : std::optional(row->cause);
}

FailureCause to_failure_cause(hw::Fault fault) {
  switch (fault) {
    case hw::Fault::none:
      return FailureCause::none;
    case hw::Fault::late:
      return FailureCause::late_burst;
    case hw::Fault::underflow:
      return FailureCause::underflow;
    case hw::Fault::overflow:
      return FailureCause::overflow;
    case hw::Fault::lost_packet:
      return FailureCause::lost_packet;
    case hw::Fault::late_command:
      return FailureCause::late_command;
    case hw::Fault::time_jump:
      return FailureCause::time_jump;
    case hw::Fault::unlocked:
      return FailureCause::reference_unlocked;
    case hw::Fault::bad_stream:
      return FailureCause::stream_error;
    case hw::Fault::driver_error:
      return FailureCause::driver_error;
    case hw::Fault::timeout:
      break;
  }
  return FailureCause::radio_timeout;
}

std::string format_failure(AttemptFailure failure) {
  return hw::format_node_name(failure.node_id) + " " +
         std::string(get_failure_info(failure.cause).message);
}

}  // namespace airsum::protocol
