#pragma once

#include <memory>
#include <uhd/usrp/multi_usrp.hpp>

#include "hw/streaming/radio_unit.hpp"

namespace airsum::hw {

/// One multi_usrp.
class Usrp final : public RadioUnit {
 public:
  /// Selects the clock and time sources, waits for the reference lock, sets the sample rates and
  /// creates the streamers. This precedes the setting of the time, because a new streamer can reset
  /// that of a B2xx.
  Usrp(RadioSessionConfig session_config, std::size_t unit_index);

  RxStream& get_rx_stream() override { return *rx_stream_; }
  TxStream& get_tx_stream() override { return *tx_stream_; }
  bool is_reference_locked() override;

  void tune_channels() override;
  void retune_receivers(double frequency_hz) override;
  Tick read_time_ticks() override { return device_->get_time_now().to_ticks(get_sample_rate()); }
  double read_last_pps_s() override { return device_->get_time_last_pps().get_real_secs(); }
  void set_time_next_pps(double time_s) override { device_->set_time_next_pps(time_s); }
  void set_rx_gain_db(std::size_t node_index, double gain_db) override;
  double read_rx_gain_db(std::size_t node_index) override;
  std::optional<double> read_rx_full_scale_dbm(std::size_t node_index) override;

 private:
  void select_sources();
  void open_streams();
  void tune_receiver(const RadioNodeConfig& node, std::size_t channel);
  void tune_transmitter(const RadioNodeConfig& node, std::size_t channel);
  void wait_for_lo_lock(std::size_t channel);
  [[nodiscard]] RadioStatus read_status(std::size_t node_index) const;

  uhd::usrp::multi_usrp::sptr device_;
  std::unique_ptr<RxStream> rx_stream_;
  std::unique_ptr<TxStream> tx_stream_;
  bool has_reference_sensor_ = false;
};

}  // namespace airsum::hw
