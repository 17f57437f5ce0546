#include "protocol/link_adaptation.hpp"

#include <algorithm>

namespace airsum::protocol {
namespace {

/// One second at the highest sample rate.
constexpr Tick kMaxLeadTicks = 250'000'000;

int round_up_periods(double periods, int min_value, int max_value = kMaxRepetitionCount) {
  return static_cast<int>(std::clamp<double>(std::ceil(periods), min_value, max_value));
}

}  // namespace

double compute_pilot_periods(double snr) { return 1.5 * kMinPilotSnr / snr; }

SoundingSchedule plan_sounding(Tick start, Tick lead_ticks, int device_count,
                               double pilot_periods) {
  // With at least one period per device, estimation error adds a few percent to the noise of the
  // sum.
  const int total_periods = round_up_periods(pilot_periods, 8, kMaxPilotPeriods);
  SoundingSchedule schedule{lead_ticks, start, {1, ceil_div(total_periods, 4)}, {device_count, 1}};
  schedule.sounding.period_count = ceil_div(total_periods, schedule.sounding.get_chip_count());
  return schedule;
}

SoundingSchedule plan_beacon(Tick start, Tick lead_ticks, int device_count, double snr) {
  return {lead_ticks,
          start,
          {1, round_up_periods(compute_pilot_periods(snr), 8, kMaxPilotPeriods)},
          {device_count, 0}};
}

RepetitionCounts plan_repetitions(const phy::Numerology& numerology, bool has_timer_packets,
                                  double snr) {
  const auto round_up = [](double count) {
    return static_cast<std::uint16_t>(round_up_periods(count, 1));
  };
  // Number of symbols after which the noise on the amplitude of a cyclic shift has the relative
  // standard deviation `deviation`.
  const auto compute_shift_symbols = [&](double deviation) {
    return 1 / (2 * numerology.get_active_subcarrier_count() * snr *
                std::pow(kTargetAmplitudeFactor * deviation, 2));
  };
  // 10 dB per coded bit: the code requires 6 dB, the downlink may be 3 dB weaker, and the rest is
  // margin for channel nulls.
  const double grant_periods = 10 / snr;
  return {.pilot = round_up(1 / snr),
          .timer = round_up(has_timer_packets ? grant_periods / std::pow(kTargetAmplitudeFactor, 2)
                                              : compute_shift_symbols(1.0 / 14)),
          .grant_pilot = round_up(grant_periods / 4),
          .grant = round_up(grant_periods),
          .reference = round_up(compute_shift_symbols(0.07))};
}

void require_in_range(const Archive& archive, const SoundingSchedule& schedule) {
  const phy::SoundingFormat& sounding = schedule.sounding;
  archive.require_range("SoundingSchedule.lead_ticks", schedule.lead_ticks, Tick{0}, kMaxLeadTicks);
  archive.require_range("SoundingSchedule.beacon_start", schedule.beacon_start, -kMaxStartTick,
                        kMaxStartTick);
  archive.require_range("SoundingSchedule.beacon.period_count", schedule.beacon.period_count, 1,
                        kMaxPilotPeriods);
  archive.require_range("SoundingSchedule.sounding.transmitter_count", sounding.transmitter_count,
                        1, phy::kMaxDevices);
  archive.require_range("SoundingSchedule.sounding.period_count", sounding.period_count, 0,
                        kMaxPilotPeriods / sounding.get_chip_count());
}

}  // namespace airsum::protocol
