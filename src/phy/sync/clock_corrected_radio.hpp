#pragma once

#include "core/binary_archive.hpp"
#include "core/buffer.hpp"
#include "hw/radio.hpp"

namespace airsum::phy {

/// The mapping from a remote node's clock and carrier to the local ones.
struct ClockMapping {
  Tick remote_tick = 0;  ///< Coincides with local_tick + fractional_tick
  Tick local_tick = 0;
  double fractional_tick = 0;
  double phase_cycles = 0;  ///< Phase of the remote carrier at local_tick
  double cfo = 0;           ///< Carrier frequency offset, in cycles per tick

  bool operator==(const ClockMapping&) const = default;

  friend void serialize(Archive& archive, ClockMapping& clock_mapping) {
    archive(clock_mapping.remote_tick, clock_mapping.local_tick, clock_mapping.fractional_tick,
            clock_mapping.phase_cycles, clock_mapping.cfo);
  }
};

/// A radio decorator that operates on a remote node's clock and carrier. One crystal drives both,
/// so the CFO also determines the sampling frequency offset, which resampling corrects. If the
/// clocks differ only by whole ticks, samples pass through unchanged.
class ClockCorrectedRadio final : public hw::RadioDecorator {
 public:
  ClockCorrectedRadio(hw::Radio& radio, double normalized_carrier);

  ClockMapping clock_mapping;
  bool removes_dc_offset = true;

  /// The local tick by which the remote `tick` has elapsed.
  [[nodiscard]] Tick to_local_tick(Tick tick) const;
  [[nodiscard]] Tick to_remote_tick(Tick local_tick) const;
  /// Adds `phase_cycles` to the phase at `tick`, and `cfo_correction` to the CFO from that tick on.
  void apply_correction(Tick tick, double phase_cycles, double cfo_correction);

  Tick get_time_ticks() override { return to_remote_tick(RadioDecorator::get_time_ticks()); }
  void wait_until(Tick tick) override { RadioDecorator::wait_until(to_local_tick(tick)); }
  void send(Tick start, std::span<const Sample> burst, bool is_continued) override;
  hw::FaultEvent finish_bursts() override {
    return to_remote_fault(RadioDecorator::finish_bursts());
  }
  /// The DC offset estimate is that of one port.
  [[nodiscard]] std::size_t get_rx_port_count() const override { return 1; }
  hw::FaultEvent capture_ports(Tick start, hw::PortBuffers ports) override;

  friend void serialize(Archive& archive, ClockCorrectedRadio& radio) {
    float re = radio.dc_offset_.real();
    float im = radio.dc_offset_.imag();
    archive(radio.clock_mapping, re, im, radio.dc_sample_count_);
    radio.dc_offset_ = {re, im};
  }

 private:
  [[nodiscard]] bool is_passthrough() const {
    return clock_mapping.fractional_tick == 0 && clock_mapping.phase_cycles == 0 &&
           clock_mapping.cfo == 0;
  }
  /// Local ticks per remote tick.
  [[nodiscard]] double get_resample_ratio() const {
    return 1 - clock_mapping.cfo / normalized_carrier_;
  }
  /// The remote `tick` in local ticks after clock_mapping.local_tick.
  [[nodiscard]] double get_local_offset(Tick tick) const {
    return clock_mapping.fractional_tick +
           static_cast<double>(tick - clock_mapping.remote_tick) * get_resample_ratio();
  }
  [[nodiscard]] hw::FaultEvent to_remote_fault(hw::FaultEvent fault) const {
    if (fault) fault.tick = to_remote_tick(fault.tick);
    return fault;
  }
  void remove_dc_offset(std::span<Sample> samples);

  double normalized_carrier_;
  Buffer<Sample> padded_;
  Buffer<Sample> resampled_;
  /// The receiver's DC offset, which the CFO correction would shift onto active subcarriers.
  Sample dc_offset_;
  double dc_sample_count_ = 0;
};

}  // namespace airsum::phy
