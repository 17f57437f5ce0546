// The [radio] table and its per-node tables.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {
namespace {

void register_node_radio_settings(SettingsRegistry& registry, const std::string& table,
                                  NodeRadioSettings& radio) {
  registry.add(table + ".args", radio.args, StringType{},
               "Device arguments: those of UHD with a type, or those of SoapySDR with a driver. "
               "Per-node arguments are appended to these",
               {.scope = Scope::host,
                .synonyms = {"device_args", "dev_args", "device_addr", "dev_addr", "addr", "serial",
                             "usrp", "master_clock_rate"}});
  registry.add(table + ".channels", radio.channels, IntegerType{1, 2},
               "Channels per radio; with 2, a device's radio also serves the next device",
               {.scope = Scope::host, .synonyms = {"num_channels", "nchan"}});
  registry.add(table + ".clock_source", radio.clock_source, IdentifierType{},
               "UHD source of the 10 MHz reference. Auto: external, or internal with free clocks",
               {.scope = Scope::host, .synonyms = {"ref", "ref_clock", "gpsdo"}});
  registry.add(table + ".time_source", radio.time_source, IdentifierType{},
               "UHD source of the PPS signal. Auto: external, or internal with free clocks",
               {.scope = Scope::host, .synonyms = {"pps"}});
  registry.add(table + ".tx_gain_db", radio.tx_gain_db, NumberType{-100, 200},
               "Transmit gain; required for real radios. Auto: on emulated radios the gain at "
               "which channel.snr_db applies, 60 for the generic model",
               {.scope = Scope::host, .synonyms = {"gain", "tx_gain"}});
  registry.add(table + ".rx_gain_db", radio.rx_gain_db, NumberType{-100, 200},
               "Initial receive gain of the AGC. Auto: three quarters of the radio's range",
               {.scope = Scope::host, .synonyms = {"rx_gain", "agc"}});
  registry.add(table + ".tx_antenna", radio.tx_antenna, StringType{},
               "UHD name of the transmit antenna port",
               {.scope = Scope::host, .synonyms = {"antenna", "ant", "tx_ant"}});
  registry.add(table + ".rx_antenna", radio.rx_antenna, StringType{},
               "UHD name of the receive antenna port",
               {.scope = Scope::host, .synonyms = {"rx_ant"}});
  registry.add(
      table + ".iq_tracking", radio.iq_tracking, BooleanType{},
      "Whether the receiver adapts its own IQ correction, as a B2xx can. Auto: the radio's default",
      {.scope = Scope::host, .synonyms = {"iq_balance"}});
  registry.add(table + ".emulated_model", radio.emulated_model, make_radio_model_type(),
               "Model of this radio if it is virtual. Auto: emulator.radio_model",
               {.scope = Scope::host});
  registry.add(
      table + ".delay_ticks", radio.delay_ticks, IntegerType{-100'000, 100'000},
      "Combined transmit and receive filter delay of the radio, in samples. Bursts are advanced by "
      "this much, and the protocol measures up to 64 more or less. Auto: an estimate for the model",
      {.scope = Scope::host, .synonyms = {"timing_advance", "time_alignment", "group_delay"}});
}

}  // namespace

std::optional<int> parse_node_id(std::string_view key) {
  if (key.starts_with("radio.server.")) return 0;
  constexpr std::string_view kPrefix = "radio.device";
  if (!key.starts_with(kPrefix)) return std::nullopt;
  key.remove_prefix(kPrefix.size());
  return IntegerType{1, phy::kMaxDevices}.parse(key.substr(0, key.find('.')));
}

void register_radio_settings(SettingsRegistry& registry, Settings& settings) {
  RadioSettings& radio = settings.radio;
  registry.add("radio.frequency_hz", radio.frequency_hz, NumberType{1e5, 1e11},
               "Carrier frequency; required for real radios. Auto: 2.45 GHz on virtual radios",
               {.synonyms = {"freq", "frequency", "center_freq", "centre_freq", "center_frequency",
                             "centre_frequency", "carrier", "carrier_frequency", "fc", "tx_freq",
                             "rx_freq"}});
  registry.add("radio.lead_ms", radio.lead_ms, NumberType{0, 1000},
               "Transmit lead time: the host's processing time between a capture and the burst "
               "that responds to it. Auto: 1 on loopback; measured and adaptive on uhd",
               {.scope = Scope::run, .synonyms = {"lead_time", "turnaround"}});
  registry.add("radio.pad_us", radio.pad_us, NumberType{0, 1000},
               "Zero padding before a burst, for amplifier settling; at least 48 samples on radios",
               {.scope = Scope::host, .synonyms = {"padding", "settling_time"}});
  registry.add("radio.timeout_s", radio.timeout_s, NumberType{0.01, 600},
               "A radio that delivers no samples for this long reports a timeout fault",
               {.scope = Scope::host, .synonyms = {"recv_timeout"}});
  registry.add("radio.realtime", radio.realtime, BooleanType{},
               "Whether radio threads use real-time priority and dedicated cores, where permitted",
               {.scope = Scope::host, .synonyms = {"thread_priority", "cpu_affinity"}});
  register_node_radio_settings(registry, "radio", radio.defaults);
  for (auto& [node_id, node_radio] : radio.nodes) {
    register_node_radio_settings(
        registry, node_id == 0 ? "radio.server" : "radio.device" + std::to_string(node_id),
        node_radio);
  }
}

}  // namespace airsum::config
