#pragma once

#include "hw/soapy/soapy_streams.hpp"
#include "hw/streaming/radio_unit.hpp"

namespace airsum::hw {

/// One device of SoapySDR.
class SoapyRadio final : public RadioUnit {
 public:
  SoapyRadio(RadioSessionConfig session_config, std::size_t unit_index);

  RxStream& get_rx_stream() override { return *rx_stream_; }
  TxStream& get_tx_stream() override { return *tx_stream_; }
  bool is_reference_locked() override;

  void tune_channels() override;
  void retune_receivers(double frequency_hz) override;
  Tick read_time_ticks() override;
  double read_last_pps_s() override;
  void set_time_next_pps(double time_s) override;
  void set_rx_gain_db(std::size_t node_index, double gain_db) override;
  double read_rx_gain_db(std::size_t node_index) override;
  std::optional<double> read_rx_full_scale_dbm(std::size_t /*node_index*/) override {
    return std::nullopt;
  }

 private:
  void verify_capabilities();
  void select_sources();
  void set_sample_rates();
  void open_streams();
  /// Returns the frequency that was read back.
  double tune_carrier(int direction, std::size_t channel, double frequency_hz);
  /// The same, after setting the antenna, the bandwidth and the gain too.
  double tune_chain(int direction, const RadioNodeConfig& node, std::size_t channel);
  [[nodiscard]] RadioStatus read_status(std::size_t node_index) const;

  std::shared_ptr<SoapySDR::Device> device_;
  std::unique_ptr<RxStream> rx_stream_;
  std::unique_ptr<TxStream> tx_stream_;
  bool has_reference_sensor_ = false;
};

}  // namespace airsum::hw
