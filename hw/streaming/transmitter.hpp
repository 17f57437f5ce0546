#pragma once

#include <boost/lockfree/spsc_queue.hpp>

#include "hw/streaming/fault_latch.hpp"
#include "hw/streaming/receiver.hpp"

namespace airsum::hw {

/// The transmit path of a unit. Nodes queue their bursts, and the transmit thread passes them to
/// the driver as timed bursts, padded with zeros so that the amplifier can settle. The event thread
/// receives acknowledgements and faults.
///
/// The bursts of a unit's nodes are merged into one multi-channel burst, because a B2xx supports
/// only one streamer.
class Transmitter {
 public:
  /// `receiver` provides the radio's time.
  Transmitter(std::shared_ptr<RadioUnit> unit, std::shared_ptr<Receiver> receiver);

  /// Sends at most one burst. Called by the transmit thread.
  void poll_queues();
  /// Handles at most one event. Called by the event thread.
  void poll_events();
  /// Stops sending the queued bursts. Thread-safe.
  void abort_bursts();

  // Called by one thread per node, with the semantics of Radio.
  void send(std::size_t node_index, Tick start, std::span<const Sample> burst, bool is_continued);
  FaultEvent finish_bursts(std::size_t node_index);
  [[nodiscard]] bool has_fault(std::size_t node_index) const {
    return channels_[node_index].fault_latch.has_fault();
  }

  [[nodiscard]] const LatencyHistogram& get_queue_latency(std::size_t node_index) const {
    return channels_[node_index].queue_latency;
  }
  /// The time from passing a burst to the driver until its start.
  [[nodiscard]] const LatencyHistogram& get_deadline_margin(std::size_t node_index) const {
    return channels_[node_index].deadline_margin;
  }

 private:
  static constexpr Tick kChunkSamples = 2000;
  static constexpr std::size_t kQueueCapacity = 128;

  struct Chunk {
    Tick start;
    Tick end;
    bool is_continued;
    HostClock::time_point queue_time;
    std::array<Sample, kChunkSamples> samples;
  };

  struct Channel {
    explicit Channel(double timeout_s) : timeout(timeout_s) {}

    [[nodiscard]] bool has_chunk() const { return queue.read_available() > 0; }

    boost::lockfree::spsc_queue<Chunk, boost::lockfree::capacity<kQueueCapacity>> queue;
    /// Chunks whose burst has not been passed to the driver completely.
    std::atomic<int> unsent_chunk_count = 0;
    std::atomic<int> unacknowledged_burst_count = 0;
    FaultLatch fault_latch;
    EventNotifier progress_notifier;
    LatencyHistogram queue_latency;
    LatencyHistogram deadline_margin;

    // Used only by the node's thread.
    AdaptiveTimeout timeout;
    Chunk staging_chunk{};
    std::optional<Tick> queued_end;

    // Used only by the transmit thread.
    bool is_in_burst = false;
    int popped_chunk_count = 0;
    std::array<Sample, kChunkSamples> packet{};
  };

  /// Waits for a burst, sets `is_in_burst` of its channels, and returns its start.
  std::optional<Tick> select_burst_channels();
  /// Waits for the next chunk of each channel in the burst. Returns the tick up to which all of
  /// them have samples, or nullopt at the end of the burst.
  std::optional<Tick> wait_for_chunks(Tick cursor);
  void send_burst(Tick start);
  /// Sends the ticks [start, end), with zeros where a channel has no samples.
  void send_packet(Tick start, Tick end, TxMetadata& metadata);
  void report_driver_error(const std::exception& error);

  std::shared_ptr<RadioUnit> unit_;
  TxStream& stream_;
  std::shared_ptr<Receiver> receiver_;
  std::deque<Channel> channels_;
  std::vector<const Sample*> read_pointers_;
  EventNotifier queue_notifier_;
  std::atomic<bool> is_aborted_ = false;
  Tick last_burst_end_ = 0;
};

}  // namespace airsum::hw
