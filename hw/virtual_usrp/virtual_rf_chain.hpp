#pragma once

#include "core/buffer.hpp"
#include "hw/virtual_usrp/shared_channel_memory.hpp"

namespace airsum::hw::virtual_usrp {

/// Tuning of one direction of one channel, including injected faults.
struct TuningState {
  double lo_hz = 0;
  double dsp_hz = 0;  ///< DDC or DUC frequency shift, with UHD's sign convention
  double gain_db = 0;
  std::uint64_t retune_count = 0;  ///< Number of times the synthesiser has locked
  double phase_cycles = 0;         ///< Additional phase
  float dc_offset = 0;
};

/// One RF chain between baseband samples and a SharedChannelMemory. Not thread-safe.
class VirtualRfChain {
 public:
  VirtualRfChain(std::shared_ptr<SharedChannelMemory> shared_memory, int node_id);

  /// A burst must be published this many ticks before its start to be received completely.
  [[nodiscard]] Tick get_max_delay_ticks() const { return max_delay_ticks_; }

  // The DDC or DUC phase is zero at `origin`, the first tick of the burst or stream.

  /// Uses `samples` as scratch space.
  void transmit(Tick start, std::span<Sample> samples, const TuningState& tuning, Tick origin);
  /// Returns true if a burst of another node overlaps the capture.
  bool receive(Tick start, std::span<Sample> out, const TuningState& tuning, Tick origin);

 private:
  void collect_bursts(Tick start, Tick end, Band rx_band);

  std::shared_ptr<SharedChannelMemory> shared_memory_;
  int node_id_;
  emulator::ChannelEmulator emulator_;
  Tick max_delay_ticks_;
  RisPattern pattern_ = shared_memory_->get_config().settings.ris.shape.make_default_pattern();
  std::uint64_t pattern_version_ = 0;
  std::vector<SharedSampleRing> rings_;
  std::vector<SharedSampleRing::SampleSegment> segments_;
  std::vector<emulator::TxBurst> bursts_;
  std::vector<Buffer<float>> shifted_buffers_;
};

}  // namespace airsum::hw::virtual_usrp
