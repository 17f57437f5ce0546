#pragma once

#include "hw/streaming/stream_thread.hpp"
#include "hw/streaming/transmitter.hpp"

namespace airsum::hw {

/// The receiver and transmitter of one unit, with their three threads.
class StreamPipeline {
 public:
  explicit StreamPipeline(std::shared_ptr<RadioUnit> unit);

  /// Increases the lead time until several consecutive zero bursts are on time, which also warms up
  /// the transmitter. Throws RunError if no lead time works. Call it before any node uses the unit.
  void measure_lead_time();
  /// Throws RunError if the receiver does not start.
  void wait_for_samples() const;
  void request_stop();

  [[nodiscard]] RadioUnit& get_unit() const { return *unit_; }
  [[nodiscard]] Receiver& get_receiver() const { return *receiver_; }
  [[nodiscard]] Transmitter& get_transmitter() const { return *transmitter_; }
  [[nodiscard]] const StreamThread& get_receive_thread() const { return receive_thread_; }
  [[nodiscard]] Tick get_min_lead_ticks() const { return min_lead_ticks_; }

 private:
  /// Waits for the next packet, then sends a zero burst `lead_ticks` after it on every channel.
  Fault probe_lead_time(Tick lead_ticks);

  std::shared_ptr<RadioUnit> unit_;
  std::shared_ptr<Receiver> receiver_;
  std::shared_ptr<Transmitter> transmitter_;
  Tick min_lead_ticks_ = 0;
  StreamThread receive_thread_;
  StreamThread event_thread_;
  StreamThread transmit_thread_;
};

}  // namespace airsum::hw
