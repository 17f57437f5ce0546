#pragma once

#include <atomic>
#include <deque>
#include <limits>
#include <memory>

#include "core/buffer.hpp"
#include "hw/streaming/adaptive_timeout.hpp"
#include "hw/streaming/radio_unit.hpp"

namespace airsum::hw {

/// Streams a unit's samples continuously into one ring buffer per port, from which captures are
/// copied by time stamp. A capture therefore needs no stream command, which would add latency and
/// could overflow the radio's short command queue.
class Receiver {
 public:
  explicit Receiver(std::shared_ptr<RadioUnit> unit);

  // Called by the receive thread.
  /// Receives at most one packet, and starts or restarts the stream if necessary.
  void poll_stream();
  void stop_stream();

  /// The end of the newest packet, which lags the radio's clock by the transport delay.
  [[nodiscard]] Tick get_time_ticks() const { return head_; }

  // Called by one thread per node.
  /// Returns false if the stream has stalled.
  bool wait_until(std::size_t node_index, Tick tick);
  FaultEvent capture_ports(std::size_t node_index, Tick start, PortBuffers ports);

  [[nodiscard]] std::uint64_t get_discontinuity_count() const { return discontinuity_count_; }
  [[nodiscard]] const LatencyHistogram& get_packet_intervals() const { return packet_intervals_; }
  [[nodiscard]] const LatencyHistogram& get_wakeup_latency(std::size_t node_index) const {
    return readers_[node_index].wakeup_latency;
  }

 private:
  static constexpr Tick kNoTick = std::numeric_limits<Tick>::max();

  /// The state of one node's thread.
  struct Reader {
    Reader(std::size_t port, double timeout_s) : first_port(port), timeout(timeout_s) {}

    std::size_t first_port;
    std::atomic<Tick> wakeup_tick = kNoTick;
    std::atomic<Tick> copy_start = kNoTick;  ///< The oldest tick that is being copied
    EventNotifier notifier;
    AdaptiveTimeout timeout;
    LatencyHistogram wakeup_latency;
  };

  void receive_packet();
  void restart_if_overdue();
  /// Blocks until no capture is copying a tick before `tick`.
  void wait_for_readers(Tick tick) const;
  void publish_packet(const RxPacket& packet);
  [[nodiscard]] std::size_t get_ring_index(Tick tick) const { return tick & (capacity_ - 1); }

  std::shared_ptr<RadioUnit> unit_;
  RxStream& stream_;
  Tick capacity_;
  Tick max_packet_samples_;
  std::vector<Buffer<Sample>> rings_;
  std::vector<Sample*> write_pointers_;
  std::deque<Reader> readers_;

  /// The rings hold contiguous samples from `contiguous_start_` to `head_`.
  std::atomic<Tick> head_ = 0;
  std::atomic<Tick> contiguous_start_ = kNoTick;
  std::atomic<Tick> last_discontinuity_tick_ = 0;
  std::atomic<Fault> last_fault_ = Fault::overflow;
  std::atomic<std::uint64_t> discontinuity_count_ = 0;
  std::atomic<HostClock::time_point> last_packet_time_;
  LatencyHistogram packet_intervals_;

  std::optional<Fault> pending_fault_;  ///< The driver's first fault since the last packet
  std::optional<Tick> expected_tick_;   ///< Start of the last packet or start command
  double start_delay_s_ = 0.02;
  HostClock::time_point recovery_deadline_;
};

}  // namespace airsum::hw
