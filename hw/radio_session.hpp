#pragma once

#include <string>
#include <vector>

#include "core/latency_histogram.hpp"
#include "hw/radio.hpp"

namespace airsum::hw {

inline constexpr const char* kDefaultTxAntenna = "TX/RX";
inline constexpr const char* kDefaultRxAntenna = "RX2";
/// A driver accepts a sample rate that differs from the requested one by this fraction.
inline constexpr double kMaxSampleRateError = 1e-4;
/// The zeros after a burst. A radio discards what its filters still hold when the burst ends.
inline constexpr Tick kTrailingPadTicks = 48;

/// One node on a radio unit. It occupies `rx_port_count` consecutive channels of the unit and
/// transmits on the first of them.
struct RadioNodeConfig {
  int node_id = 0;
  double tx_gain_db = 0;
  std::optional<double> rx_gain_db;  ///< Initial gain for the AGC
  std::string tx_antenna;
  std::string rx_antenna;
  std::size_t rx_port_count = 1;
};

/// One physical radio, such as a USRP.
struct RadioUnitConfig {
  std::string args;  ///< Comma-separated key=value pairs, which the driver interprets
  std::string clock_source;
  std::string time_source;
  /// Sum of the transmit and receive pipeline delays; unset for the driver's estimate.
  std::optional<Tick> delay_ticks;
  std::optional<bool> iq_tracking;
  std::vector<RadioNodeConfig> nodes;
};

struct RadioSessionConfig {
  std::vector<RadioUnitConfig> units;
  int total_node_count = 0;  ///< On all hosts
  double sample_rate = 0;
  double frequency_hz = 0;
  Tick pad_ticks = 0;  ///< Zeros before each burst
  double timeout_s = 0;
  bool use_realtime_priority = false;
  bool has_common_pps = false;
  bool is_receive_only = false;  ///< The transmitters are neither tuned nor keyed
};

/// The read-back settings of a node's radio, and the timing statistics of its host.
struct RadioStatus {
  int node_id = 0;
  std::string model;
  std::string serial;
  std::string driver;
  double sample_rate = 0;
  double frequency_hz = 0;
  double tx_gain_db = 0;
  double max_tx_gain_db = 0;
  double rx_gain_db = 0;
  Tick delay_ticks = 0;     ///< By which the driver advances each burst
  Tick min_lead_ticks = 0;  ///< The shortest lead time at which bursts were on time at start-up
  bool has_realtime_priority = false;
  bool is_pinned = false;
  std::uint64_t discontinuity_count = 0;  ///< Of the receive stream
  std::string last_error;                 ///< The message of the driver's last exception
  std::vector<std::pair<std::string, LatencyPercentiles>> stage_latencies;
};

/// The radio units of one host, streaming on one time base until the session is destroyed.
class RadioSession {
 public:
  RadioSession() = default;
  RadioSession(const RadioSession&) = delete;
  RadioSession& operator=(const RadioSession&) = delete;
  virtual ~RadioSession() = default;

  /// One radio per node, in configuration order. Each may be used by one thread at a time.
  virtual std::vector<Radio*> get_radios() = 0;
  /// In the order of get_radios().
  virtual std::vector<RadioStatus> get_statuses() = 0;
  /// For a session that only receives. Throws RunError if `frequency_hz` is out of range.
  virtual void retune_receivers(double frequency_hz) = 0;
};

}  // namespace airsum::hw
