#pragma once

#include <atomic>
#include <vector>

#include "emulator/channel_emulator.hpp"

namespace airsum::hw::virtual_usrp {

/// The tuning of a radio. `carrier_hz` is the LO frequency; `centre_hz` includes the DDC or DUC
/// shift.
struct Band {
  double carrier_hz = 0;
  double centre_hz = 0;

  bool operator==(const Band&) const = default;
};

/// View of one node's recent and scheduled transmit samples in shared memory. One writer, any
/// number of lock-free readers. A writer that is at most get_lead_capacity() samples ahead never
/// overwrites samples less than get_history_ticks() old.
class SharedSampleRing {
 public:
  /// Hardware state of the node that persists between client processes.
  struct State {
    std::atomic<std::uint64_t> packet_count;
    std::atomic<std::uint64_t> retune_count;
    std::atomic<double> slip_s;
  };

  struct SampleSegment {
    emulator::TxBurst burst;
    Band band;
  };

  static constexpr std::size_t kMaxPacketSamples = 16'384;

  static std::size_t compute_size_bytes(double sample_rate);
  /// `memory` must be zero-initialised.
  SharedSampleRing(std::byte* memory, double sample_rate, int node_id);

  [[nodiscard]] State& get_state() const { return *state_; }
  [[nodiscard]] std::size_t get_lead_capacity() const { return capacity_ / 4; }
  [[nodiscard]] Tick get_history_ticks() const { return static_cast<Tick>(capacity_ / 4); }
  /// Number of ring samples that a packet of `sample_count` samples occupies.
  static std::size_t get_slot_size(std::size_t sample_count) {
    return std::max(sample_count, kMinSlotSamples);
  }

  /// Returns the end tick of the last packet.
  [[nodiscard]] Tick get_end_tick() const;
  /// Returns the storage of the next packet, which is invisible to readers until publish_packet().
  [[nodiscard]] emulator::SplitComplexSpan reserve_packet(std::size_t sample_count) const;
  /// Requires `start` >= get_end_tick().
  void publish_packet(Tick start, std::size_t sample_count, Band band) const;
  /// Discards the packets that start after `tick`.
  void discard_packets_after(Tick tick) const;

  /// Appends the packets that overlap [start, end) to `out`, merging contiguous packets.
  void list_segments(Tick start, Tick end, std::vector<SampleSegment>& out) const;

 private:
  /// Bounds the number of packets in the sample ring.
  static constexpr std::size_t kMinSlotSamples = 32;

  struct Packet {
    Tick start;
    std::uint32_t position;
    std::uint32_t sample_count;
    Band band;

    [[nodiscard]] Tick get_end_tick() const { return start + sample_count; }
  };

  static std::size_t compute_capacity(double sample_rate);
  [[nodiscard]] Packet& get_packet(std::uint64_t sequence_number) const {
    return packets_[sequence_number & (capacity_ / kMinSlotSamples - 1)];
  }
  [[nodiscard]] std::size_t get_next_position(std::size_t sample_count) const;

  int node_id_;
  std::size_t capacity_;
  State* state_;
  Packet* packets_;
  float* re_;
  float* im_;
};

}  // namespace airsum::hw::virtual_usrp
