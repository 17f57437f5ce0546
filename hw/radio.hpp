#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/units.hpp"

namespace airsum::hw {

enum class Fault : std::uint8_t {
  none,
  late,          ///< A burst was queued after its deadline and lost its leading samples
  underflow,     ///< The transmit buffer ran empty during a burst
  overflow,      ///< A capture lost samples
  timeout,       ///< The radio did not respond
  lost_packet,   ///< Sequence error between host and radio, in either direction
  late_command,  ///< The radio received a timed stream command after its start time
  time_jump,     ///< Consecutive receive time stamps are not contiguous
  unlocked,      ///< The radio is not locked to its frequency reference
  bad_stream,    ///< A broken command chain, a malformed packet or misaligned channels
  driver_error,  ///< The driver threw an exception
};

/// A fault with its time stamp. The default value means that there was no fault.
struct FaultEvent {
  Fault kind = Fault::none;
  /// On the reporting radio's clock: the first affected tick if the driver reports it, otherwise
  /// the tick at which the fault was detected.
  Tick tick = 0;

  explicit operator bool() const { return kind != Fault::none; }
  bool operator==(const FaultEvent&) const = default;
};

/// Returns the name of a node in messages. Node 0 is the server, and devices are numbered from 1.
inline std::string format_node_name(int node_id) {
  return node_id == 0 ? "the server" : "device " + std::to_string(node_id);
}

/// Returns true if two carrier frequencies are close enough to stay in phase during a round.
inline bool is_same_carrier(double a_hz, double b_hz) { return std::abs(a_hz - b_hz) < 0.1; }

inline constexpr const char* kCommonCarrierAdvice =
    "choose a radio.frequency_hz that every synthesiser can tune to, such as a multiple of 20 MHz";

/// Longer bursts are sent in chunks, so that no buffer in the transmit path has to reallocate.
inline constexpr Tick kMaxChunkSamples = 32'768;

inline constexpr std::size_t kMaxRxPorts = 8;

/// One output buffer per receive port, starting at port 0. All buffers have the same size.
using PortBuffers = std::span<const std::span<Sample>>;

/// One node's radio, on that node's clock. It is the only access to the channel that the server and
/// the devices have. It has one transmit port, and receive ports that share the clock and the gain.
class Radio {
 public:
  Radio() = default;
  Radio(const Radio&) = delete;
  Radio& operator=(const Radio&) = delete;
  virtual ~Radio() = default;

  virtual Tick get_time_ticks() = 0;
  virtual void wait_until(Tick tick) = 0;

  /// Queues a burst and returns. Bursts must be queued in time order and must not overlap. If
  /// `is_continued`, the next burst follows closely and the transmitter stays on.
  virtual void send(Tick start, std::span<const Sample> burst, bool is_continued) = 0;
  /// Blocks until the queued bursts are sent, and returns their first fault since the last call.
  virtual FaultEvent finish_bursts() = 0;
  /// Returns, without blocking, whether finish_bursts() already has a fault to report.
  [[nodiscard]] virtual bool has_tx_fault() const { return false; }

  /// From 1 to kMaxRxPorts.
  [[nodiscard]] virtual std::size_t get_rx_port_count() const = 0;
  /// Captures the same ticks on the first `ports.size()` ports, at most get_rx_port_count(). Blocks
  /// until the last sample has arrived. After a fault, the samples of all ports are unspecified.
  virtual FaultEvent capture_ports(Tick start, PortBuffers ports) = 0;
  /// Captures port 0.
  FaultEvent capture(Tick start, std::span<Sample> out) { return capture_ports(start, {&out, 1}); }

  /// Sets the nearest supported gain. The receive phase may jump.
  virtual void set_rx_gain_db(double gain_db) = 0;
  virtual double get_rx_gain_db() = 0;
  /// The power at the antenna that reads 0 dBFS at the current gain, if the radio is calibrated.
  virtual std::optional<double> get_rx_full_scale_dbm() = 0;
};

/// Forwards every call to another radio. Derived classes override the calls that they modify.
class RadioDecorator : public Radio {
 public:
  explicit RadioDecorator(Radio& inner) : inner_(inner) {}

  Tick get_time_ticks() override { return inner_.get_time_ticks(); }
  void wait_until(Tick tick) override { inner_.wait_until(tick); }
  void send(Tick start, std::span<const Sample> burst, bool is_continued) override {
    inner_.send(start, burst, is_continued);
  }
  FaultEvent finish_bursts() override { return inner_.finish_bursts(); }
  [[nodiscard]] bool has_tx_fault() const override { return inner_.has_tx_fault(); }
  [[nodiscard]] std::size_t get_rx_port_count() const override {
    return inner_.get_rx_port_count();
  }
  FaultEvent capture_ports(Tick start, PortBuffers ports) override {
    return inner_.capture_ports(start, ports);
  }
  void set_rx_gain_db(double gain_db) override { inner_.set_rx_gain_db(gain_db); }
  double get_rx_gain_db() override { return inner_.get_rx_gain_db(); }
  std::optional<double> get_rx_full_scale_dbm() override { return inner_.get_rx_full_scale_dbm(); }

 protected:
  [[nodiscard]] Radio& get_inner_radio() const { return inner_; }

 private:
  Radio& inner_;
};

}  // namespace airsum::hw
