#pragma once

// Acquisition of the server's clock, which precedes the first sounding if clocks are free.

#include "phy/sync/sync_detector.hpp"
#include "protocol/device_context.hpp"
#include "protocol/server_context.hpp"

namespace airsum::protocol {

/// Adds the devices in the ResyncScope of `failure` to `round.unsynchronized_devices`.
/// `late_count` is the number of late attempts in the round, including this one.
void mark_unsynchronized_devices(RoundState& round, AttemptFailure failure, int late_count);

/// Sends a sync burst to the participants in `round.unsynchronized_devices`, and clears that set.
AttemptFailure synchronize_devices(ServerContext& context, RoundState& round);

class SyncDevice {
 public:
  /// `local_radio` is the radio without clock correction.
  SyncDevice(DeviceContext& context, hw::Radio& local_radio);

  phy::SyncDetector& get_detector() { return detector_; }
  [[nodiscard]] const phy::SyncDetector& get_detector() const { return detector_; }
  [[nodiscard]] bool is_synchronized() const { return is_synchronized_; }

  void start_search(Tick timeout_ticks);
  [[nodiscard]] bool has_search_timed_out() const;
  void apply_sync_result(const phy::SyncResult& result);

  /// Returns false if the device's clock is not aligned with that of `schedule`. With a shared PPS,
  /// the schedule resolves the unknown number of whole seconds.
  bool align_to_schedule(const SoundingSchedule& schedule);

  /// Adjusts a free clock, between attempts, for an uplink offset of `cfo_hz` that was measured
  /// over `duration_s`.
  void correct_frequency(double cfo_hz, double duration_s);

  friend void serialize(Archive& archive, SyncDevice& sync) {
    archive(sync.detector_, sync.is_synchronized_);
    if (archive.has_format(4)) archive(sync.cfo_memory_s_);
  }

 private:
  DeviceContext& context_;
  phy::SyncDetector detector_;
  bool is_synchronized_ = false;  ///< Whether it has ever acquired a sync burst
  double cfo_memory_s_ = 0;       ///< The duration of the measurements since the sync burst
  Tick search_deadline_ = 0;      ///< In local ticks
};

}  // namespace airsum::protocol
