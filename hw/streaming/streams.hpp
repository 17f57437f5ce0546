#pragma once

// The sample streams that a driver implements. Times are ticks of the radio unit's clock. Any
// method may throw std::exception, which the streaming code reports as Fault::driver_error.

#include <optional>
#include <span>
#include <stdexcept>

#include "hw/radio.hpp"

namespace airsum::hw {

struct RxPacket {
  Fault fault = Fault::none;  ///< If not none, the other fields are unused
  std::size_t sample_count = 0;
  bool has_timestamp = false;
  Tick start = 0;             ///< The time stamp, rounded to the nearest tick
  double start_fraction = 0;  ///< The time stamp minus `start`
};

/// A continuous receive stream of all receive ports of a unit, in node order and then port order.
class RxStream {
 public:
  RxStream() = default;
  RxStream(const RxStream&) = delete;
  RxStream& operator=(const RxStream&) = delete;
  virtual ~RxStream() = default;

  [[nodiscard]] virtual std::size_t get_max_packet_samples() const = 0;
  virtual void start_streaming(Tick start) = 0;
  virtual void stop_streaming() = 0;
  /// Receives at most one packet and at most `max_sample_count` samples into each of `ports`.
  /// Reports Fault::timeout if none arrives within `timeout_s`.
  virtual RxPacket receive_packet(std::span<Sample* const> ports, std::size_t max_sample_count,
                                  double timeout_s) = 0;
};

struct TxMetadata {
  std::optional<Tick> burst_start;  ///< Set only in the first packet of a burst
  bool is_end_of_burst = false;
};

struct TxEvent {
  std::optional<std::size_t> node_index;  ///< Unset for all nodes of the unit
  Fault fault = Fault::none;              ///< Fault::none acknowledges the end of a burst
  std::optional<Tick> tick;
};

/// Thrown by a driver that refuses a late packet at once. The queued bursts are discarded.
class LateBurstError : public std::runtime_error {
 public:
  LateBurstError() : std::runtime_error("a burst was late") {}
};

/// A stream of timed bursts with one channel per node of a unit. send_samples and receive_event are
/// called concurrently.
class TxStream {
 public:
  TxStream() = default;
  TxStream(const TxStream&) = delete;
  TxStream& operator=(const TxStream&) = delete;
  virtual ~TxStream() = default;

  /// If false, a burst counts as sent when its end has passed without a fault.
  [[nodiscard]] virtual bool acknowledges_bursts() const { return true; }
  /// Returns the number of samples per channel that the radio accepted within `timeout_s`.
  virtual std::size_t send_samples(std::span<const Sample* const> channels,
                                   std::size_t sample_count, const TxMetadata& metadata,
                                   double timeout_s) = 0;
  /// Returns nullopt if no event arrives within `timeout_s`.
  virtual std::optional<TxEvent> receive_event(double timeout_s) = 0;
};

}  // namespace airsum::hw
