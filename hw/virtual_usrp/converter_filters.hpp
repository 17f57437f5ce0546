#pragma once

// The filters of a USRP's up- and down-converters, and its amplifier's transient.

#include <span>

#include "core/buffer.hpp"
#include "core/units.hpp"

namespace airsum::hw::virtual_usrp {

struct ConverterFilters {
  Tick tx_delay_ticks = 0;
  Tick rx_delay_ticks = 0;
  Tick truncated_ticks = 0;  ///< At most `tx_delay_ticks`
  float droop_tap = 0;       ///< Requires that `truncated_ticks` is at least 1
  double settling_ticks = 0;
};

/// Applies the filter {tap, 1 - 2 tap, tap}. `input` has one more sample at each end than `output`.
void apply_droop(std::span<const Sample> input, float tap, std::span<Sample> output);

/// The transmit path of one channel during a burst. Its output lags by `truncated_ticks`, so that
/// many samples are lost when the burst ends.
class TxPipeline {
 public:
  void begin_burst(const ConverterFilters& filters);
  void process_packet(std::span<Sample> samples);

 private:
  ConverterFilters filters_;
  Buffer<Sample> delay_line_;
  Tick elapsed_ticks_ = 0;
};

}  // namespace airsum::hw::virtual_usrp
