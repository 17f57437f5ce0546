#include "protocol/uplink/frame_planner.hpp"

#include <algorithm>

#include "protocol/link_adaptation.hpp"

namespace airsum::protocol {
namespace {

/// Returns the frame length that balances the overhead against the aging within a frame.
double select_period_ticks(const ProtocolSettings& settings, const FrameConditions& conditions,
                           double overhead_ticks) {
  constexpr double kDopplerCyclesPerFrame = 0.015;
  constexpr double kMinOverheadRatio = 2.5;
  constexpr double kFreeClockFrameMs = 1.5;
  const double ms_ticks = settings.sample_rate / 1000;
  const auto gap_ticks = static_cast<double>(conditions.gap_ticks);
  const double min_ticks = std::max({ms_ticks, kMinOverheadRatio * overhead_ticks, gap_ticks});
  // The phase noise of free clocks grows with time, and is of first order with the iq mapping.
  if (settings.has_free_clocks && settings.mapping == phy::Mapping::iq) return min_ticks;
  // With reciprocity the server has only a rough Doppler estimate.
  if (settings.uses_reciprocity && conditions.is_fading) return min_ticks;
  // Frames grow as the channel proves to be static.
  const double total_overhead_ticks = overhead_ticks + gap_ticks;
  const double max_ticks =
      settings.has_free_clocks
          ? kFreeClockFrameMs * ms_ticks
          : std::clamp(static_cast<double>(conditions.elapsed_ticks) / 4, 4 * total_overhead_ticks,
                       std::max(4 * ms_ticks, 12 * total_overhead_ticks));
  const double fading_ticks =
      conditions.doppler_hz > 0
          ? kDopplerCyclesPerFrame / conditions.doppler_hz * settings.sample_rate
          : max_ticks;
  return std::max(std::min(fading_ticks, max_ticks), min_ticks);
}

}  // namespace

FramePlan plan_frame(const ProtocolSettings& settings, const FeedbackScheme& scheme,
                     const FrameFormat& format, const FrameConditions& conditions) {
  const RepetitionCounts counts =
      plan_repetitions(format.numerology, scheme.carries_packets, conditions.snr);
  const auto packet_count =
      static_cast<std::uint16_t>(scheme.is_per_device ? conditions.device_count : 1);
  const DownlinkLayout downlink{settings.uses_reciprocity ? counts.pilot : std::uint16_t{0},
                                counts.grant_pilot, counts.grant, packet_count};
  UplinkLayout uplink{
      .pilots = {static_cast<std::uint16_t>(
                     settings.uses_reciprocity
                         ? 0
                         : format.count_pilot_symbols(conditions.device_count)),
                 counts.pilot},
      .timer = {static_cast<std::uint16_t>(scheme.symbol_count * packet_count), counts.timer},
      .reference_count = counts.reference};

  // On a static channel the level stays, so the frames with data need no grant.
  DownlinkLayout usual_downlink = downlink;
  if (!conditions.is_fading) usual_downlink.grant_packet_count = 0;
  const FrameSchedule schedule(settings.numerology, format, 0, usual_downlink, uplink);
  const Tick max_data_ticks =
      Tick{phy::PayloadDemodulator::kMaxStagedSymbols} * format.numerology.get_symbol_length();
  const Tick period_ticks =
      std::min<Tick>(std::llround(select_period_ticks(settings, conditions,
                                                      static_cast<double>(schedule.get_end()))),
                     schedule.get_end() + max_data_ticks);

  // A burst on a single reference symbol loses the frame. A second one costs two symbols a frame.
  if (uplink.reference_count == 1 && conditions.burst_rate * static_cast<double>(period_ticks) >
                                         2.0 * format.numerology.get_symbol_length())
    uplink.reference_count = 2;

  // A whole number of frames fits the response time, so that no measurement waits for its frame.
  const Tick response_ticks =
      schedule.get_symbol_start(uplink.get_opening_index()) + conditions.turnaround_ticks;
  if (period_ticks >= response_ticks) return {downlink, uplink, period_ticks, period_ticks};
  const Tick frame_count =
      std::min<Tick>((response_ticks + period_ticks / 4) / period_ticks, kMaxFramesPerTurnaround);
  return {downlink, uplink, ceil_div(response_ticks, frame_count), response_ticks};
}

std::size_t count_data_symbols(const FrameFormat& format, const FramePlan& plan,
                               Tick overhead_ticks) {
  const Tick symbol_length = format.numerology.get_symbol_length();
  // A frame with a long grant is lengthened.
  const Tick data_ticks = std::max(plan.period_ticks - overhead_ticks, plan.period_ticks / 3);
  return std::clamp<Tick>(ceil_div(data_ticks, symbol_length), 1,
                          phy::PayloadDemodulator::kMaxStagedSymbols);
}

void DeferralGate::begin_attempt(Tick payload_ticks, Tick turnaround_ticks, double sample_rate,
                                 double fade_depth) {
  constexpr double kMaxTimeConstantS = 0.2;
  time_constant_ticks_ =
      std::max(std::min(static_cast<double>(payload_ticks) * 0.5, kMaxTimeConstantS * sample_rate),
               3 * static_cast<double>(turnaround_ticks));
  fade_depth_ = fade_depth;
  mean_power_ = 0;
  level_count_ = 0;
  deferral_start_.reset();
}

void DeferralGate::add_level(double divisor) {
  constexpr int kAveragingCount = 128;
  if (!std::isfinite(divisor)) return;
  constexpr int kPriorCount = 4;
  if (level_count_ == 0) {
    mean_power_ = fade_depth_ * divisor * divisor;
    level_count_ = fade_depth_ > 1 ? kPriorCount : 0;
  }
  level_count_ = std::min(level_count_ + 1, kAveragingCount);
  mean_power_ = std::lerp(mean_power_, divisor * divisor, 1.0 / level_count_);
}

bool DeferralGate::should_defer(Tick start, double divisor, double queued_fraction) {
  // Under Rayleigh fading the weakest power is exponential, so a fifth of the frames are below
  // this.
  constexpr double kMinRelativePower = 0.2;
  const auto deferred_ticks = static_cast<double>(start - deferral_start_.value_or(start));
  // The last few symbols add little to the error of the sum, and are not worth a wait.
  const double threshold = kMinRelativePower * mean_power_ * std::min(8 * queued_fraction, 1.0) *
                           std::exp(-deferred_ticks / time_constant_ticks_);
  if (divisor * divisor >= threshold) {
    if (divisor * divisor >= kMinRelativePower * mean_power_) deferral_start_.reset();
    return false;
  }
  deferral_start_ = deferral_start_.value_or(start);
  return true;
}

}  // namespace airsum::protocol
