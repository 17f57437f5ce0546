#pragma once

#include "calibration/corrected_radio.hpp"
#include "core/binary_archive.hpp"
#include "core/stop.hpp"
#include "hw/simulated/simulated_radio_session.hpp"
#include "hw/software_fading/software_fading_emulator.hpp"
#include "hw/virtual_usrp/shared_channel_memory.hpp"
#include "runtime/testbed_config.hpp"
#include "runtime/tick_converter.hpp"

namespace airsum::runtime {

/// The open radios of one process, with the calibration applied, and the RIS. If the radios are
/// emulated it also controls their channel, which the protocol can reach only through hw::Radio.
class Testbed {
 public:
  /// Opens the radios of all nodes. Emulated radios get a channel that is private to this process.
  static Testbed open_all_nodes(const TestbedConfig& config);
  /// Opens the radio unit whose first node is `node_id`. A virtual USRP attaches to `airsum air`.
  static Testbed open_node(const TestbedConfig& config, int node_id);

  /// Opens one receiver: that of `node_id` as in open_node, or else the server's as in
  /// open_all_nodes.
  static Testbed open_receiver(TestbedConfig config, std::optional<int> node_id);

  /// In node order.
  [[nodiscard]] std::span<hw::Radio* const> get_radios() const { return radios_; }
  [[nodiscard]] bool is_real_time() const { return config_.driver != nullptr; }
  /// Empty on simulated time.
  [[nodiscard]] std::vector<hw::RadioStatus> get_radio_statuses() const;
  /// Unless radio.lead_ms is set, the lead time is the measured minimum of these radios.
  [[nodiscard]] protocol::ProtocolSettings make_protocol_settings(
      std::size_t value_count, const StopRequest& stop = get_process_stop_request()) const;
  /// The properties that a calibration of these radios depends on.
  [[nodiscard]] calibration::TestbedFingerprint get_fingerprint() const;

  /// Requires a testbed from open_receiver.
  void retune_receiver(double frequency_hz) { driver_session_->retune_receivers(frequency_hz); }

  // Simulated time only. In real time the converter is empty and the other calls do nothing.
  [[nodiscard]] TickConverter get_tick_converter() const;
  void redraw_fading(int round);
  /// Advances every radio to the latest time of any radio.
  void align_clocks();
  void serialize_state(Archive& archive);

 private:
  explicit Testbed(TestbedConfig config) : config_(std::move(config)) {}

  [[nodiscard]] hw::RadioUnitConfig find_unit(int node_id) const;
  void start_private_emulator();
  void open_simulated_session();
  void open_driver_session(std::vector<hw::RadioUnitConfig> units);
  void apply_calibration();
  void add_software_fading();
  void open_ris();
  [[nodiscard]] RisPatternCallback get_pattern_callback() const;

  TestbedConfig config_;
  std::unique_ptr<hw::SimulatedRadioSession> simulated_session_;
  std::unique_ptr<hw::virtual_usrp::SharedChannelMemory> shared_memory_;
  std::unique_ptr<hw::RadioSession> driver_session_;
  std::vector<int> node_ids_;
  std::vector<std::unique_ptr<calibration::CorrectedRadio>> corrected_radios_;
  std::unique_ptr<hw::SoftwareFadingEmulator> software_fading_;
  std::unique_ptr<hw::RisDriver> ris_driver_;
  std::vector<hw::Radio*> radios_;
  std::map<DeviceId, phy::Spectrum> reciprocity_shapes_;
};

}  // namespace airsum::runtime
