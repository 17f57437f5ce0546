#include "hw/uhd/usrp.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <uhd/property_tree.hpp>
#include <uhd/version.hpp>

#include "hw/streaming/unit_startup.hpp"
#include "hw/uhd/uhd_streams.hpp"

namespace airsum::hw {
namespace {

SupportedRange to_supported_range(const uhd::meta_range_t& range) {
  return {range.start(), range.stop()};
}

uhd::device_addr_t make_device_address(const RadioUnitConfig& config) {
  uhd::device_addr_t address(config.args);
  const auto add_default = [&](const char* key, const std::string& value) {
    if (!address.has_key(key)) address[key] = value;
  };
  add_default("num_recv_frames", kUhdReceiveFrameCount);
  // An N3xx reinitialises if its sources change after it has been opened.
  add_default("clock_source", config.clock_source);
  add_default("time_source", config.time_source);
  return address;
}

/// The DUC and DDC reset their phase at each burst, so their frequency shift must be zero.
uhd::tune_request_t make_tune_request(double frequency_hz) {
  uhd::tune_request_t request(frequency_hz);
  request.rf_freq_policy = request.dsp_freq_policy = uhd::tune_request_t::POLICY_MANUAL;
  request.rf_freq = frequency_hz;
  request.dsp_freq = 0;
  return request;
}

void verify_dsp_frequency(const RadioUnit& unit, const uhd::tune_result_t& result) {
  if (std::abs(result.actual_dsp_freq) <= 1e-3) return;
  unit.throw_error(fmt::format("its DDC or DUC cannot be set to 0 Hz: it is at {:g} Hz",
                               result.actual_dsp_freq));
}

/// In TDD mode a UBX keeps its amplifier on between bursts, which shortens their transient. The
/// property's path differs between the two implementations of multi_usrp.
void select_time_division_duplex(uhd::property_tree& tree, const uhd::fs_path& path) {
  for (const std::string& name : tree.list(path)) {
    if (name == "xcvr_mode" && tree.exists(path / name / "value")) {
      tree.access<std::string>(path / name / "value").set("TDD");
    } else {
      select_time_division_duplex(tree, path / name);
    }
  }
}

}  // namespace

Usrp::Usrp(RadioSessionConfig session_config, std::size_t unit_index)
    : RadioUnit(std::move(session_config), unit_index) {
  try {
    device_ = uhd::usrp::multi_usrp::make(make_device_address(get_config()));
  } catch (const std::exception& error) {
    throw_error(fmt::format("UHD cannot open '{}': {}", get_config().args, error.what()));
  }
  call_or_throw([&] {
    require_channels(std::min(device_->get_rx_num_channels(), device_->get_tx_num_channels()));
    select_sources();
  });
  wait_for_reference_lock(*this);
  call_or_throw([&] { open_streams(); });
}

void Usrp::select_sources() {
  const std::string& clock_source = get_config().clock_source;
  std::string time_source = get_config().time_source;
  // An N2x0 has no PPS of its own.
  if (time_source == "internal" &&
      !std::ranges::contains(device_->get_time_sources(0), time_source))
    time_source = "none";
  device_->set_clock_source(clock_source);
  device_->set_time_source(time_source);
  if (device_->get_clock_source(0) != clock_source || device_->get_time_source(0) != time_source) {
    throw_error(fmt::format(
        "radio.clock_source='{}' and radio.time_source='{}' were read back as '{}' and '{}'",
        clock_source, time_source, device_->get_clock_source(0), device_->get_time_source(0)));
  }
  // Some radios report a lock only for an external reference.
  has_reference_sensor_ = clock_source != "internal" &&
                          std::ranges::contains(device_->get_mboard_sensor_names(), "ref_locked");
}

void Usrp::open_streams() {
  const double requested_rate = get_session_config().sample_rate;
  uhd::stream_args_t rx_args("fc32", "sc16");
  uhd::stream_args_t tx_args = rx_args;
  for (std::size_t channel = 0; channel < get_port_count(); ++channel) {
    device_->set_rx_rate(requested_rate, channel);
    device_->set_tx_rate(requested_rate, channel);
    rx_args.channels.push_back(channel);
  }
  for (std::size_t i = 0; i < get_node_count(); ++i) tx_args.channels.push_back(get_first_port(i));
  const auto verify_rates = [&] {
    std::vector<SupportedRange> supported;
    for (const uhd::range_t& range : device_->get_rx_rates())
      supported.push_back({range.start(), range.stop()});
    for (const std::size_t channel : rx_args.channels) {
      verify_sample_rate(*this, device_->get_rx_rate(channel), supported);
      verify_sample_rate(*this, device_->get_tx_rate(channel), supported);
    }
  };
  verify_rates();

  const uhd::tx_streamer::sptr tx_streamer = device_->get_tx_stream(tx_args);
  if (const std::size_t count = select_packet_samples(requested_rate);
      count < tx_streamer->get_max_num_samps()) {
    rx_args.args["spp"] = std::to_string(count);
  }
  const uhd::rx_streamer::sptr rx_streamer = device_->get_rx_stream(rx_args);
  // A new streamer can change the master clock of a B2xx.
  verify_rates();
  const double rate = device_->get_rx_rate();
  set_timing(rate, estimate_delay_ticks(device_->get_mboard_name(),
                                        device_->get_master_clock_rate() / rate));
  tx_stream_ = std::make_unique<UhdTxStream>(tx_streamer, rate);
  rx_stream_ = std::make_unique<UhdRxStream>(rx_streamer, rate);
}

void Usrp::tune_channels() {
  const bool has_transmitter = !get_session_config().is_receive_only;
  if (has_transmitter) select_time_division_duplex(*device_->get_tree(), "/");
  for (std::size_t i = 0; i < get_node_count(); ++i) {
    for (std::size_t channel = get_first_port(i); channel < get_first_port(i + 1); ++channel) {
      tune_receiver(get_config().nodes[i], channel);
      if (has_transmitter) tune_transmitter(get_config().nodes[i], channel);
      verify_carriers(
          *this, get_session_config().frequency_hz, device_->get_rx_freq(channel),
          has_transmitter ? device_->get_tx_freq(channel) : device_->get_rx_freq(channel));
      wait_for_lo_lock(channel);
    }
    add_tuned_status(read_status(i));
  }
}

// UHD throws for an unknown antenna, and reads an alias back under another name.
void Usrp::tune_receiver(const RadioNodeConfig& node, std::size_t channel) {
  uhd::usrp::multi_usrp& device = *device_;
  verify_dsp_frequency(
      *this, device.set_rx_freq(make_tune_request(get_session_config().frequency_hz), channel));
  device.set_rx_antenna(node.rx_antenna, channel);
  if (const auto bandwidth_hz = select_bandwidth_hz(
          get_sample_rate(), to_supported_range(device.get_rx_bandwidth_range(channel)))) {
    device.set_rx_bandwidth(*bandwidth_hz, channel);
  }
  if (const std::optional<bool> is_enabled = get_config().iq_tracking)
    device.set_rx_iq_balance(*is_enabled, channel);
  const double gain_db = node.rx_gain_db.value_or(
      select_initial_rx_gain_db(to_supported_range(device.get_rx_gain_range(channel))));
  device.set_rx_gain(gain_db, channel);
  verify_setting(*this, "radio.rx_gain_db", gain_db, device.get_rx_gain(channel), 1);
}

void Usrp::tune_transmitter(const RadioNodeConfig& node, std::size_t channel) {
  uhd::usrp::multi_usrp& device = *device_;
  verify_dsp_frequency(
      *this, device.set_tx_freq(make_tune_request(get_session_config().frequency_hz), channel));
  device.set_tx_antenna(node.tx_antenna, channel);
  if (const auto bandwidth_hz = select_bandwidth_hz(
          get_sample_rate(), to_supported_range(device.get_tx_bandwidth_range(channel)))) {
    device.set_tx_bandwidth(*bandwidth_hz, channel);
  }
  device.set_tx_gain(node.tx_gain_db, channel);
  verify_setting(*this, "radio.tx_gain_db", node.tx_gain_db, device.get_tx_gain(channel), 0.5);
}

void Usrp::retune_receivers(double frequency_hz) {
  for (std::size_t channel = 0; channel < get_port_count(); ++channel) {
    device_->set_rx_freq(make_tune_request(frequency_hz), channel);
    const double actual_hz = device_->get_rx_freq(channel);
    verify_carriers(*this, frequency_hz, actual_hz, actual_hz);
    wait_for_lo_lock(channel);
  }
}

void Usrp::wait_for_lo_lock(std::size_t channel) {
  constexpr double kTimeoutS = 1;
  uhd::usrp::multi_usrp& device = *device_;
  const auto is_lo_locked = [&] {
    return (!std::ranges::contains(device.get_rx_sensor_names(channel), "lo_locked") ||
            device.get_rx_sensor("lo_locked", channel).to_bool()) &&
           (get_session_config().is_receive_only ||
            !std::ranges::contains(device.get_tx_sensor_names(channel), "lo_locked") ||
            device.get_tx_sensor("lo_locked", channel).to_bool());
  };
  if (poll_until(kTimeoutS, is_lo_locked)) return;
  throw_error(fmt::format(
      "the synthesiser of channel {} does not lock within {} s. Below 1 GHz, an X3x0 with a UBX "
      "needs dboard_clock_rate=20e6 in radio.args. A UBX can also report this falsely; see "
      "temp_comp_mode in UHD's manual",
      channel, kTimeoutS));
}

RadioStatus Usrp::read_status(std::size_t node_index) const {
  const std::size_t channel = get_first_port(node_index);
  RadioStatus status;
  status.model = device_->get_mboard_name();
  status.serial = device_->get_usrp_rx_info(channel).get("mboard_serial", "");
  status.driver = "UHD " + uhd::get_version_string();
  status.frequency_hz = device_->get_rx_freq(channel);
  status.tx_gain_db = device_->get_tx_gain(channel);
  status.max_tx_gain_db = device_->get_tx_gain_range(channel).stop();
  status.rx_gain_db = device_->get_rx_gain(channel);
  return status;
}

bool Usrp::is_reference_locked() {
  if (!has_reference_sensor_) return true;
  bool is_locked = false;
  try_control([&] { is_locked = device_->get_mboard_sensor("ref_locked").to_bool(); });
  return is_locked;
}

void Usrp::set_rx_gain_db(std::size_t node_index, double gain_db) {
  const std::size_t end_channel = get_first_port(node_index + 1);
  for (std::size_t channel = get_first_port(node_index); channel < end_channel; ++channel) {
    device_->set_rx_gain(device_->get_rx_gain_range(channel).clip(gain_db), channel);
  }
}

double Usrp::read_rx_gain_db(std::size_t node_index) {
  return device_->get_rx_gain(get_first_port(node_index));
}

std::optional<double> Usrp::read_rx_full_scale_dbm(std::size_t node_index) {
  const std::size_t channel = get_first_port(node_index);
  if (!device_->has_rx_power_reference(channel)) return std::nullopt;
  return device_->get_rx_power_reference(channel);
}

}  // namespace airsum::hw
