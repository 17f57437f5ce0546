#pragma once

// Backhaul messages. None carries a gradient or a metric.

#include <utility>
#include <variant>

#include "control/slot_window.hpp"
#include "core/binary_archive.hpp"
#include "core/buffer.hpp"
#include "core/device_id.hpp"
#include "core/random.hpp"
#include "phy/analog/comb_pilot.hpp"
#include "protocol/failure.hpp"
#include "protocol/frame_schedule.hpp"
#include "protocol/schedule.hpp"

namespace airsum::protocol {

struct AttemptId {
  std::uint32_t round = 0;
  std::uint8_t attempt = 0;  ///< Counts the beacons, sync bursts and requests of the round

  bool operator==(const AttemptId&) const = default;
};

/// Starts an attempt. The device responds with exactly one AttemptReport.
struct StartAttemptCommand {
  AttemptId id;
  SoundingSchedule schedule;
  int participant_index = 0;  ///< 0-based index among the devices of this attempt
  float pilot_amplitude = 1;  ///< Of the sounding, relative to the amplitude at peak power
};

/// The server's measurement of a device's uplink, at peak power and after its timing advance.
struct UplinkCsi {
  Tick tick = 0;
  phy::ResponseMeasurement response;
};

/// The delay of a device's uplink, relative to its sounding.
struct UplinkTiming {
  int advance_ticks = 0;
  float residual_delay_ticks = 0;  ///< After the advance; the polynomials exclude it
};

/// Precedes the first FrameCommand of an attempt.
struct FrameSetup {
  AttemptId id;
  FrameFormat format;
  double noise_power = 0;              ///< At the server, on one subcarrier
  std::optional<UplinkTiming> timing;  ///< Unset with reciprocity
};

/// What the devices need to know to send a timer.
struct TimerRequest {
  std::uint16_t id = 0;  ///< Counts the timers of the attempt
  control::SlotWindow window;
  /// The resulting level is expected to serve `level_duration_ticks`, from `level_delay_ticks`
  /// after the start of the frame.
  std::int32_t level_delay_ticks = 0;
  std::int32_t level_duration_ticks = 0;
  // For a scheme that needs a sequence of timers for one level.
  std::uint16_t search_step = 0;
  bool had_collision = false;  ///< In the previous step
  std::optional<double> backoff_scale_db;
};

/// Schedules one frame. It is sent at least one turnaround before `start`.
struct FrameCommand {
  AttemptId id;
  Tick start = 0;
  Tick min_next_start = 0;  ///< No later frame starts before this tick
  DownlinkLayout downlink;
  UplinkLayout uplink;
  float target_rx_amplitude = 0;  ///< Receive amplitude of timer and reference symbols
  float pilot_amplitude = 1;      ///< Relative to the amplitude at peak power
  float doppler_hz = 0;  ///< The server's estimate from all devices, a prior for each one's own
  std::optional<TimerRequest> timer;
  std::uint16_t level_id = 0;  ///< The timer whose grant sets the level of the data
  SymbolRanges data;
  std::optional<UplinkCsi> csi;  ///< The latest, if the device has not had it
};

/// Ends an attempt after the sounding, or after its last frame.
struct EndAttemptCommand {
  AttemptId id;
};

/// Ends an attempt after the sounding. The device derives its reciprocity coefficients (uplink over
/// downlink) from `uplink`.
struct ReciprocityUpdate {
  AttemptId id;
  phy::ChannelFit uplink;
  double noise_power = 0;  ///< Variance of each value that `uplink` was fitted to
};

/// A sync burst follows within `timeout_ticks`. The device responds with exactly one AttemptReport.
struct SyncRequest {
  AttemptId id;
  Tick timeout_ticks = 0;
};

/// Requests a sounding without a beacon, using the timing of the last beacon. The device responds
/// with exactly one AttemptReport.
struct SoundingRequest {
  AttemptId id;
  Tick start = 0;
  phy::SoundingFormat sounding;
  int participant_index = 0;
  bool is_norm_requested = false;  ///< Send a packet with the gradient's norm instead of the pilot
};

/// Requests blocks of a quantised gradient, sent back to back. The device responds with exactly one
/// AttemptReport.
struct UplinkGrant {
  static constexpr std::size_t kMaxBlockCount = 64;

  AttemptId id;
  Tick lead_ticks = 0;
  Tick start = 0;
  Tick timing_advance_ticks = 0;
  std::uint8_t mcs_index = 0;
  float amplitude = 1;  ///< Relative to the amplitude at peak power
  std::uint32_t first_block = 0;
  std::uint64_t block_mask = 0;  ///< Bit i selects block `first_block + i`

  /// Returns the CRC key of a block, for the modem.
  [[nodiscard]] std::uint64_t compute_block_key(DeviceId device_id, std::size_t block_index) const {
    return Seed(id.round).derive_seed(device_id.get_number()).generate_u64(block_index);
  }
};

using Command = std::variant<StartAttemptCommand, FrameSetup, EndAttemptCommand, ReciprocityUpdate,
                             SyncRequest, SoundingRequest, UplinkGrant, FrameCommand>;

/// Returns whether an idle device must respond to `command` with an AttemptReport.
inline bool requires_report(const Command& command) {
  return !std::holds_alternative<FrameSetup>(command) &&
         !std::holds_alternative<FrameCommand>(command) &&
         !std::holds_alternative<EndAttemptCommand>(command) &&
         !std::holds_alternative<ReciprocityUpdate>(command);
}

struct AttemptReport {
  AttemptId id;
  FailureCause cause = FailureCause::none;
  std::uint32_t required_lead_ticks = 0;  ///< 0 if the device measured none
  /// All data was sent without a failure, and over 3 dB below the device's cap.
  bool has_power_headroom = false;
  /// If set, frames that ended before this tick are not affected by `cause`.
  std::optional<Tick> fault_tick{};
};

/// A report's `cause` and `has_power_headroom` are sent as one status byte: the number of the
/// cause, or for headroom that of `false_timer_detection`, which no device reports as a cause.
inline constexpr std::uint8_t kMaxReportStatus = std::to_underlying(kLastFailureCause);
std::uint8_t encode_report_status(const AttemptReport& report);
/// `status` must be at most kMaxReportStatus.
AttemptReport decode_report(AttemptId id, std::uint8_t status, std::uint32_t required_lead_ticks);

struct ModelMessage {
  int trial = 1;
  int round = 1;
  Buffer<float> values;
};

// Deserialisation rejects values that no server would send.
void serialize(Archive& archive, AttemptId& id);
void serialize(Archive& archive, StartAttemptCommand& message);
void serialize(Archive& archive, UplinkCsi& csi);
void serialize(Archive& archive, UplinkTiming& timing);
void serialize(Archive& archive, FrameSetup& message);
void serialize(Archive& archive, TimerRequest& request);
void serialize(Archive& archive, FrameCommand& message);
void serialize(Archive& archive, EndAttemptCommand& message);
void serialize(Archive& archive, ReciprocityUpdate& message);
void serialize(Archive& archive, SyncRequest& message);
void serialize(Archive& archive, SoundingRequest& message);
void serialize(Archive& archive, UplinkGrant& message);
void serialize(Archive& archive, AttemptReport& message);
void serialize(Archive& archive, ModelMessage& model);

}  // namespace airsum::protocol
