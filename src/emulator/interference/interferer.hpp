#pragma once

#include "emulator/clock_model.hpp"
#include "emulator/interference/settings.hpp"
#include "emulator/interference/source.hpp"

namespace airsum::emulator {

/// The interference at the nodes' antennas: one waveform on reference time, with a random phase
/// for each node. It is a pure function of the seed and the time, and is thread-safe.
class Interferer {
 public:
  Interferer(const InterferenceSettings& settings, double sample_rate, Seed seed);

  /// Tunes the receivers this far from the trial's carrier, where the source may be absent.
  void set_tuning_offset(double offset_hz) { tuning_offset_hz_ = offset_hz; }

  /// Adds to `sum`, which has unit noise power and begins at tick `start` of the node's `clock`.
  void add_samples(int node_id, const ClockModel& clock, Tick start, SplitComplexSpan sum) const;

 private:
  void add_burst_samples(std::int64_t index, Tick offset, Sample gain, SplitComplexSpan sum) const;

  std::shared_ptr<const InterferenceSource> source_;  ///< Null without interference
  double sample_rate_;
  double tuning_offset_hz_ = 0;
  float amplitude_;
  Seed phase_seed_;
};

}  // namespace airsum::emulator
