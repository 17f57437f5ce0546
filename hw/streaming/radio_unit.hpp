#pragma once

#include <functional>
#include <mutex>

#include "hw/radio_session.hpp"
#include "hw/streaming/streams.hpp"

namespace airsum::hw {

/// One open radio unit: the base class of a driver, which open_streaming_session starts.
/// `node_index` is a position in RadioUnitConfig::nodes.
class RadioUnit {
 public:
  RadioUnit(RadioSessionConfig session_config, std::size_t unit_index);
  RadioUnit(const RadioUnit&) = delete;
  RadioUnit& operator=(const RadioUnit&) = delete;
  virtual ~RadioUnit() = default;

  virtual RxStream& get_rx_stream() = 0;
  virtual TxStream& get_tx_stream() = 0;
  /// Thread-safe. Returns false if the sensor cannot be read.
  virtual bool is_reference_locked() = 0;

  // Control calls. They may throw std::exception, and run only inside try_control.
  /// Sets and reads back the frequency, antennas and gains, and adds the status of each node.
  virtual void tune_channels() = 0;
  virtual void retune_receivers(double frequency_hz) = 0;
  virtual Tick read_time_ticks() = 0;
  virtual double read_last_pps_s() = 0;
  /// `time_s` is a whole number.
  virtual void set_time_next_pps(double time_s) = 0;
  /// Sets the nearest supported gain on all ports of the node.
  virtual void set_rx_gain_db(std::size_t node_index, double gain_db) = 0;
  virtual double read_rx_gain_db(std::size_t node_index) = 0;
  virtual std::optional<double> read_rx_full_scale_dbm(std::size_t node_index) = 0;

  [[nodiscard]] const RadioSessionConfig& get_session_config() const { return session_config_; }
  [[nodiscard]] const RadioUnitConfig& get_config() const {
    return session_config_.units[unit_index_];
  }
  /// As read back from the radio.
  [[nodiscard]] double get_sample_rate() const { return sample_rate_; }
  [[nodiscard]] Tick get_delay_ticks() const { return delay_ticks_; }
  /// Returns the settings that were read back at start-up, with no timing statistics.
  [[nodiscard]] const RadioStatus& get_tuned_status(std::size_t node_index) const {
    return statuses_.at(node_index);
  }
  [[nodiscard]] std::size_t get_node_count() const { return get_config().nodes.size(); }
  [[nodiscard]] int get_first_node_id() const { return get_config().nodes.front().node_id; }
  /// The index of a node's port 0 in the RxStream.
  [[nodiscard]] std::size_t get_first_port(std::size_t node_index) const;
  [[nodiscard]] std::size_t get_port_count() const { return get_first_port(get_node_count()); }

  /// Runs `call` under the control mutex. If it throws anything but RunError, records the error and
  /// returns false.
  bool try_control(const std::function<void()>& call);
  /// As try_control, but throws a RunError with the driver's message.
  void call_or_throw(const std::function<void()>& call);
  void record_error(const std::exception& error);
  std::string get_last_error();
  /// Throws a RunError that names the unit's first node.
  [[noreturn]] void throw_error(const std::string& reason) const;

 protected:
  void require_channels(std::size_t available_count) const;
  /// RadioUnitConfig::delay_ticks takes precedence over `estimated_delay_ticks`.
  void set_timing(double sample_rate, Tick estimated_delay_ticks);
  /// Adds that of the next node, with its id, sample rate and delay.
  void add_tuned_status(RadioStatus status);

 private:
  RadioSessionConfig session_config_;
  std::size_t unit_index_;
  double sample_rate_ = session_config_.sample_rate;
  Tick delay_ticks_ = get_config().delay_ticks.value_or(0);
  std::vector<RadioStatus> statuses_;
  std::mutex control_mutex_;
  std::string last_error_;
};

}  // namespace airsum::hw
