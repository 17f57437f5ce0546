#pragma once

#include "phy/analog/interference.hpp"
#include "protocol/messages.hpp"

namespace airsum::protocol {

/// The server's channel knowledge, from the last beacon of a round.
struct ChannelState {
  SoundingSchedule schedule;
  /// Has one estimate per participant if `schedule` has a sounding, and none otherwise.
  phy::SoundingResult uplinks;
  /// The pilot energy, in periods at peak power, that the next sounding of the round starts from.
  double pilot_periods = 0;
  phy::NoiseLevels noise;
  FrameFormat format;
  /// One per participant, with a sounding. Relative to the timing of that sounding.
  std::vector<UplinkTiming> timings;
  /// How much weaker the weakest device is than in recent rounds, as a power ratio of at least 1.
  double fade_depth = 1;
  double weakest_gain = 0;  ///< The smallest receive amplitude at peak power, or a bound on it
};

}  // namespace airsum::protocol
