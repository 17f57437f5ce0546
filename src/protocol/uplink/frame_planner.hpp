#pragma once

// Sizes the frames, and decides which of them carry data.

#include "protocol/feedback/scheme.hpp"
#include "protocol/frame_schedule.hpp"

namespace airsum::protocol {

/// What the length of a frame depends on.
struct FrameConditions {
  int device_count;
  Tick turnaround_ticks;
  Tick gap_ticks;      ///< The air time that the commands of a frame take on an in-band backhaul
  Tick elapsed_ticks;  ///< Since the start of the attempt
  double snr;          ///< Of the weakest device
  double doppler_hz;
  bool is_fading;
  double burst_rate = 0;  ///< Interference bursts per symbol
};

/// A frame that has every part.
struct FramePlan {
  DownlinkLayout downlink;
  UplinkLayout uplink;  ///< Without data
  Tick period_ticks;    ///< From the start of a frame with data to that of the next
  /// From the start of a frame to that of the first one which can respond to its pilots and timer.
  Tick response_ticks;
};

FramePlan plan_frame(const ProtocolSettings& settings, const FeedbackScheme& scheme,
                     const FrameFormat& format, const FrameConditions& conditions);

/// Returns the number of data symbols that fill `plan`'s period after `overhead_ticks`.
std::size_t count_data_symbols(const FrameFormat& format, const FramePlan& plan,
                               Tick overhead_ticks);

/// Defers the data while the level is far below its recent mean. Under Rayleigh fading those few
/// frames would hold most of the error.
class DeferralGate {
 public:
  /// A deferral is given up gradually, over a time that suits a payload of `payload_ticks`.
  /// `fade_depth` is the power by which the first level is expected to be below the mean.
  void begin_attempt(Tick payload_ticks, Tick turnaround_ticks, double sample_rate,
                     double fade_depth);
  void add_level(double divisor);
  /// `queued_fraction` is the part of the payload that waits for a frame.
  bool should_defer(Tick start, double divisor, double queued_fraction);

 private:
  double time_constant_ticks_ = 1;
  double fade_depth_ = 1;
  double mean_power_ = 0;
  int level_count_ = 0;
  std::optional<Tick> deferral_start_;
};

}  // namespace airsum::protocol
