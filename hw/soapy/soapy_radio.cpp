#include "hw/soapy/soapy_radio.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <SoapySDR/Time.hpp>
#include <SoapySDR/Version.hpp>
#include <algorithm>
#include <ranges>

#include "hw/streaming/unit_startup.hpp"

namespace airsum::hw {
namespace {

SupportedRange to_supported_range(const SoapySDR::Range& range) {
  return {range.minimum(), range.maximum()};
}

bool is_uhd_module(const RadioUnitConfig& config) {
  return SoapySDR::KwargsFromString(config.args)["driver"] == "uhd";
}

}  // namespace

SoapyRadio::SoapyRadio(RadioSessionConfig session_config, std::size_t unit_index)
    : RadioUnit(std::move(session_config), unit_index) {
  try {
    SoapySDR::Kwargs args = SoapySDR::KwargsFromString(get_config().args);
    if (is_uhd_module(get_config())) args.emplace("num_recv_frames", kUhdReceiveFrameCount);
    device_ = {SoapySDR::Device::make(args),
               [](SoapySDR::Device* device) { SoapySDR::Device::unmake(device); }};
  } catch (const std::exception& error) {
    throw_error(fmt::format("SoapySDR cannot open '{}': {}. Check that its module is installed",
                            get_config().args, error.what()));
  }
  call_or_throw([&] {
    verify_capabilities();
    select_sources();
  });
  wait_for_reference_lock(*this);
  call_or_throw([&] {
    set_sample_rates();
    open_streams();
  });
}

void SoapyRadio::verify_capabilities() {
  if (!device_->hasHardwareTime()) {
    throw_error(fmt::format("{} has no hardware time, so it cannot transmit at a given time",
                            device_->getHardwareKey()));
  }
  require_channels(
      std::min(device_->getNumChannels(SOAPY_SDR_RX), device_->getNumChannels(SOAPY_SDR_TX)));
  if (get_session_config().has_common_pps && !device_->hasHardwareTime("PPS")) {
    throw_error(fmt::format(R"({} cannot set its time at a PPS edge; use clock.source = "free")",
                            device_->getHardwareKey()));
  }
}

// A radio with only its own oscillator lists no sources.
void SoapyRadio::select_sources() {
  const auto is_selectable = [&](const char* key, const std::string& source,
                                 const std::vector<std::string>& options) {
    if (std::ranges::contains(options, source)) return true;
    if (source == "internal") return false;
    throw_error(fmt::format("it has no {}='{}', only: {}", key, source, fmt::join(options, ", ")));
  };
  const RadioUnitConfig& config = get_config();
  if (is_selectable("radio.clock_source", config.clock_source, device_->listClockSources()))
    device_->setClockSource(config.clock_source);
  if (is_selectable("radio.time_source", config.time_source, device_->listTimeSources()))
    device_->setTimeSource(config.time_source);
  has_reference_sensor_ = config.clock_source != "internal" &&
                          std::ranges::contains(device_->listSensors(), "ref_locked");
}

void SoapyRadio::set_sample_rates() {
  std::vector<SupportedRange> supported;
  std::ranges::transform(device_->getSampleRateRange(SOAPY_SDR_RX, 0),
                         std::back_inserter(supported), to_supported_range);
  for (std::size_t channel = 0; channel < get_port_count(); ++channel) {
    for (const int direction : {SOAPY_SDR_RX, SOAPY_SDR_TX}) {
      device_->setSampleRate(direction, channel, get_session_config().sample_rate);
      verify_sample_rate(*this, device_->getSampleRate(direction, channel), supported);
    }
  }
}

void SoapyRadio::open_streams() {
  const std::vector rx_channels(std::from_range, std::views::iota(0UZ, get_port_count()));
  std::vector<std::size_t> tx_channels(get_node_count());
  for (std::size_t i = 0; i < tx_channels.size(); ++i) tx_channels[i] = get_first_port(i);
  const SoapyStreamHandle tx_handle = open_soapy_stream(*device_, SOAPY_SDR_TX, tx_channels);
  const std::size_t packet_samples =
      std::min(select_packet_samples(get_session_config().sample_rate),
               device_->getStreamMTU(tx_handle.get()));
  const SoapyStreamHandle rx_handle = open_soapy_stream(*device_, SOAPY_SDR_RX, rx_channels,
                                                        {{"spp", std::to_string(packet_samples)}});
  const double rate = device_->getSampleRate(SOAPY_SDR_RX, 0);
  set_timing(rate,
             estimate_delay_ticks(device_->getHardwareKey(), device_->getMasterClockRate() / rate));
  // Activating the stream may switch the transmitter on.
  if (!get_session_config().is_receive_only && device_->activateStream(tx_handle.get()) < 0)
    throw_error("its transmit stream cannot be activated");
  rx_stream_ = std::make_unique<SoapyRxStream>(*device_, rx_handle, rate);
  tx_stream_ =
      std::make_unique<SoapyTxStream>(*device_, tx_handle, rate, is_uhd_module(get_config()));
}

void SoapyRadio::tune_channels() {
  for (std::size_t i = 0; i < get_node_count(); ++i) {
    const RadioNodeConfig& node = get_config().nodes[i];
    for (std::size_t channel = get_first_port(i); channel < get_first_port(i + 1); ++channel) {
      const double rx_hz = tune_chain(SOAPY_SDR_RX, node, channel);
      verify_carriers(
          *this, get_session_config().frequency_hz, rx_hz,
          get_session_config().is_receive_only ? rx_hz : tune_chain(SOAPY_SDR_TX, node, channel));
      if (const std::optional<bool> is_enabled = get_config().iq_tracking)
        device_->setIQBalanceMode(SOAPY_SDR_RX, channel, *is_enabled);
    }
    add_tuned_status(read_status(i));
  }
}

// A digital frequency shift may reset its phase at each burst, so it must be zero.
double SoapyRadio::tune_carrier(int direction, std::size_t channel, double frequency_hz) {
  if (std::ranges::contains(device_->listFrequencies(direction, channel), "BB"))
    device_->setFrequency(direction, channel, "BB", 0);
  device_->setFrequency(direction, channel, "RF", frequency_hz);
  return device_->getFrequency(direction, channel);
}

double SoapyRadio::tune_chain(int direction, const RadioNodeConfig& node, std::size_t channel) {
  const bool is_rx = direction == SOAPY_SDR_RX;
  const double frequency_hz = tune_carrier(direction, channel, get_session_config().frequency_hz);
  const std::string& antenna = is_rx ? node.rx_antenna : node.tx_antenna;
  const std::vector antennas = device_->listAntennas(direction, channel);
  if (std::ranges::contains(antennas, antenna)) {
    device_->setAntenna(direction, channel, antenna);
  } else if (antenna != (is_rx ? kDefaultRxAntenna : kDefaultTxAntenna)) {
    throw_error(
        fmt::format("it has no antenna '{}', only: {}", antenna, fmt::join(antennas, ", ")));
  }
  if (const SoapySDR::RangeList ranges = device_->getBandwidthRange(direction, channel);
      !ranges.empty()) {
    if (const auto bandwidth_hz = select_bandwidth_hz(
            get_sample_rate(), {ranges.front().minimum(), ranges.back().maximum()})) {
      device_->setBandwidth(direction, channel, *bandwidth_hz);
    }
  }
  if (is_rx && device_->hasGainMode(direction, channel))
    device_->setGainMode(direction, channel, false);
  const double gain_db = is_rx ? node.rx_gain_db.value_or(select_initial_rx_gain_db(
                                     to_supported_range(device_->getGainRange(direction, channel))))
                               : node.tx_gain_db;
  device_->setGain(direction, channel, gain_db);
  verify_setting(*this, is_rx ? "radio.rx_gain_db" : "radio.tx_gain_db", gain_db,
                 device_->getGain(direction, channel), 1);
  return frequency_hz;
}

void SoapyRadio::retune_receivers(double frequency_hz) {
  for (std::size_t channel = 0; channel < get_port_count(); ++channel) {
    const double actual_hz = tune_carrier(SOAPY_SDR_RX, channel, frequency_hz);
    verify_carriers(*this, frequency_hz, actual_hz, actual_hz);
  }
}

RadioStatus SoapyRadio::read_status(std::size_t node_index) const {
  const std::size_t channel = get_first_port(node_index);
  SoapySDR::Kwargs info = device_->getHardwareInfo();
  RadioStatus status;
  status.model = device_->getHardwareKey();
  for (const char* key : {"mboard_serial", "boardSerialNumber", "serial"}) {
    if (info.contains(key)) status.serial = info[key];
  }
  status.driver = "SoapySDR " + SoapySDR::getLibVersion();
  status.frequency_hz = device_->getFrequency(SOAPY_SDR_RX, channel);
  status.tx_gain_db = device_->getGain(SOAPY_SDR_TX, channel);
  status.max_tx_gain_db = device_->getGainRange(SOAPY_SDR_TX, channel).maximum();
  status.rx_gain_db = device_->getGain(SOAPY_SDR_RX, channel);
  return status;
}

bool SoapyRadio::is_reference_locked() {
  if (!has_reference_sensor_) return true;
  bool is_locked = false;
  try_control([&] { is_locked = device_->readSensor("ref_locked") == "true"; });
  return is_locked;
}

Tick SoapyRadio::read_time_ticks() {
  return SoapySDR::timeNsToTicks(device_->getHardwareTime(), get_sample_rate());
}

double SoapyRadio::read_last_pps_s() {
  return 1e-9 * static_cast<double>(device_->getHardwareTime("PPS"));
}

void SoapyRadio::set_time_next_pps(double time_s) {
  device_->setHardwareTime(1'000'000'000 * std::llround(time_s), "PPS");
}

void SoapyRadio::set_rx_gain_db(std::size_t node_index, double gain_db) {
  const std::size_t end_channel = get_first_port(node_index + 1);
  for (std::size_t channel = get_first_port(node_index); channel < end_channel; ++channel) {
    const auto [min_db, max_db] = to_supported_range(device_->getGainRange(SOAPY_SDR_RX, channel));
    device_->setGain(SOAPY_SDR_RX, channel, std::clamp(gain_db, min_db, max_db));
  }
}

double SoapyRadio::read_rx_gain_db(std::size_t node_index) {
  return device_->getGain(SOAPY_SDR_RX, get_first_port(node_index));
}

}  // namespace airsum::hw
