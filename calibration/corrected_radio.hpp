#pragma once

#include "calibration/calibration.hpp"
#include "core/buffer.hpp"
#include "hw/radio.hpp"

namespace airsum::calibration {

/// Radio decorator that corrects IQ imbalance and DC offset, and applies a timing advance if the
/// round trip exceeds the cyclic prefix.
class CorrectedRadio final : public hw::RadioDecorator {
 public:
  explicit CorrectedRadio(hw::Radio& radio) : RadioDecorator(radio) {
    burst_.reserve(2 * hw::kMaxChunkSamples);  // Resampling can lengthen a chunk
  }

  /// Also sets the receive gain.
  void apply_calibration(const NodeCalibration& node, double sample_rate,
                         const phy::Numerology& numerology);

  void send(Tick start, std::span<const Sample> burst, bool is_continued) override;
  /// Reports the fault's tick without the timing advance, as the caller specified it.
  hw::FaultEvent finish_bursts() override;
  /// A calibration describes one receive chain.
  [[nodiscard]] std::size_t get_rx_port_count() const override { return 1; }
  hw::FaultEvent capture_ports(Tick start, hw::PortBuffers ports) override;

 private:
  IqImpairments tx_;
  IqImpairments rx_;
  Tick timing_advance_ticks_ = 0;
  Buffer<Sample> burst_;
};

}  // namespace airsum::calibration
