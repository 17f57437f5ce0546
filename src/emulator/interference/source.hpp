#pragma once

#include <cstdint>
#include <vector>

#include "core/units.hpp"
#include "emulator/split_complex_span.hpp"

namespace airsum::emulator {

/// One transmission of an interferer, on reference time.
struct InterferenceBurst {
  double start_s;
  double end_s;
  std::int64_t index;  ///< Identifies the waveform
};

/// A sequence of bursts that is a pure function of a seed. The methods are thread-safe.
class InterferenceSource {
 public:
  /// The limit of `out.size` in render_burst.
  static constexpr std::size_t kMaxRenderSamples = 1024;

  virtual ~InterferenceSource() = default;

  /// Whether a receiver that is tuned `offset_hz` from the trial's carrier receives the bursts.
  [[nodiscard]] virtual bool is_received_at(double /*offset_hz*/) const { return true; }

  /// Appends at least the bursts that overlap [start_s, end_s].
  virtual void list_bursts(double start_s, double end_s,
                           std::vector<InterferenceBurst>& bursts) const = 0;

  /// Writes the samples of burst `index` from `offset` ticks after its start. Their nominal power
  /// is 1.
  virtual void render_burst(std::int64_t index, Tick offset, SplitComplexSpan out) const = 0;
};

}  // namespace airsum::emulator
