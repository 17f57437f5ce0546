#include "config/radio_config.hpp"

#include <fmt/core.h>

#include "config/module_settings.hpp"
#include "config/value_types.hpp"
#include "core/error.hpp"
#include "hw/driver_registry.hpp"

namespace airsum::config {
namespace {

NodeRadioSettings get_node_overrides(const Settings& settings, int node_id) {
  const auto entry = settings.radio.nodes.find(node_id);
  return entry == settings.radio.nodes.end() ? NodeRadioSettings() : entry->second;
}

template <class T>
std::optional<T> get_node_value(const Settings& settings, int node_id,
                                std::optional<T> NodeRadioSettings::* key) {
  const std::optional<T> node_value = get_node_overrides(settings, node_id).*key;
  return node_value ? node_value : settings.radio.defaults.*key;
}

std::string get_node_string(const Settings& settings, int node_id,
                            std::optional<std::string> NodeRadioSettings::* key) {
  return get_node_value(settings, node_id, key)
      .value_or((RadioSettings().defaults.*key).value_or(""));
}

/// Appends the node's arguments to the common ones; UHD uses the last value of a key.
std::string get_node_args(const Settings& settings, int node_id) {
  std::string args = settings.radio.defaults.args.value_or("");
  if (const auto node_args = get_node_overrides(settings, node_id).args)
    args += (args.empty() ? "" : ",") + *node_args;
  return args;
}

bool has_virtual_radio(const Settings& settings, int node_id) {
  return hw::get_radio_driver(settings.radio.driver).is_virtual(get_node_args(settings, node_id));
}

/// The second channel of a radio has the model of the first.
const hw::virtual_usrp::RadioProfile& get_node_profile(const Settings& settings, int node_id) {
  for (const std::vector<int>& node_ids : settings.radio.nodes.empty()
                                              ? std::vector<std::vector<int>>()
                                              : group_nodes_by_unit(settings)) {
    if (node_ids.back() == node_id) node_id = node_ids.front();
  }
  return hw::virtual_usrp::get_radio_profile(
      get_node_value(settings, node_id, &NodeRadioSettings::emulated_model)
          .value_or(settings.virtual_usrp.radio_model));
}

/// The transmit gain at which channel.snr_db applies. Only virtual radios may leave their gain
/// unset.
double get_nominal_tx_gain_db(const Settings& settings, int node_id) {
  return emulator::FrontEnd::kNominalTxGainDb -
         get_node_profile(settings, node_id).tx.gain_offset_db;
}

/// Returns the rate of the server's virtual USRP, if a driver would accept it.
double select_emulator_rate(const Settings& settings) {
  const double requested = settings.channel.sample_rate;
  const std::optional<double> master_clock_hz = NumberType{1e5, 1e9}.parse(
      hw::get_device_argument(get_node_args(settings, 0), "master_clock_rate"));
  const double rate =
      get_node_profile(settings, 0).convert_rate(requested, master_clock_hz, 1).sample_rate;
  return settings.uses_hardware_driver() &&
                 std::abs(rate / requested - 1) <= hw::kMaxSampleRateError
             ? rate
             : requested;
}

void validate_unit(const Settings& settings, const std::vector<int>& node_ids) {
  const std::string name = hw::format_node_name(node_ids.front());
  hw::get_radio_driver(settings.radio.driver)
      .validate_unit(make_radio_unit_config(settings, node_ids));
  const bool is_virtual = has_virtual_radio(settings, node_ids.front());
  if (is_virtual != uses_virtual_radios(settings)) {
    throw InputError(
        fmt::format("radio.args selects a {} radio for the server and a {} radio for {}; virtual "
                    "and real radios cannot share a channel",
                    is_virtual ? "real" : "virtual", is_virtual ? "virtual" : "real", name));
  }
  if (const NodeRadioSettings second_node = get_node_overrides(settings, node_ids.back());
      node_ids.size() > 1 &&
      (second_node.args || second_node.clock_source || second_node.time_source ||
       second_node.delay_ticks || second_node.channels || second_node.iq_tracking ||
       second_node.emulated_model)) {
    throw InputError(fmt::format(
        "device {} is the second channel of the radio of {}, so [radio.device{}] may set only "
        "gains and antennas",
        node_ids.back(), name, node_ids.back()));
  }
  if (is_virtual && node_ids.size() > 1 && settings.uses_free_clocks()) {
    throw InputError(
        R"(radio.channels must be 1 with clock.source = "free", because each virtual node has its own clock)");
  }
  if (is_virtual || settings.radio.is_receive_only) return;
  if (!settings.radio.frequency_hz) {
    throw InputError(
        "real radios do not transmit until radio.frequency_hz is set. Choose a "
        "frequency that you are permitted to use");
  }
  for (const int node_id : node_ids) {
    if (get_node_value(settings, node_id, &NodeRadioSettings::tx_gain_db)) continue;
    throw InputError(
        fmt::format("real radios do not transmit until radio.tx_gain_db is set, and {} has none. "
                    "Start with a low gain",
                    hw::format_node_name(node_id)));
  }
}

}  // namespace

bool uses_virtual_radios(const Settings& settings) { return has_virtual_radio(settings, 0); }

std::vector<std::vector<int>> group_nodes_by_unit(const Settings& settings) {
  std::vector<std::vector<int>> units{{0}};
  for (int node_id = 1; node_id <= settings.devices; ++node_id) {
    units.push_back({node_id});
    if (get_node_value(settings, node_id, &NodeRadioSettings::channels) == 2 &&
        node_id < settings.devices) {
      units.back().push_back(++node_id);
    }
  }
  return units;
}

void validate_testbed(const Settings& settings) {
  if (get_node_overrides(settings, 0).channels == 2) {
    throw InputError(
        "radio.server.channels must be 1: on one board, the server and a device would "
        "receive each other through leakage instead of the channel");
  }
  for (const auto& node_ids : group_nodes_by_unit(settings)) validate_unit(settings, node_ids);
}

void validate_distributed_testbed(const Settings& settings, const char* command) {
  if (settings.uses_digital_uplink() || settings.uses_software_fading()) {
    throw InputError(
        fmt::format("{} needs all radios on one host, under `airsum run`",
                    settings.uses_digital_uplink() ? R"(uplink = "digital")" : "ris.fallback"));
  }
  if (settings.uses_hardware_driver()) return;
  throw InputError(fmt::format(
      R"(`airsum {}` needs link = "uhd" or "soapy", and a power.scheme that uses it; see examples/virtual-lab.toml)",
      command));
}

void validate_single_host(const Settings& settings) {
  if (settings.link != LinkKind::radio || uses_virtual_radios(settings)) return;
  std::map<std::string, int> nodes_by_args;
  for (const auto& node_ids : group_nodes_by_unit(settings)) {
    const auto [entry, is_unique] =
        nodes_by_args.emplace(get_node_args(settings, node_ids.front()), node_ids.front());
    if (is_unique) continue;
    throw InputError(fmt::format(
        "{} and {} have the same radio.args, '{}'. Give each radio its serial or address, as in "
        "radio.device{}.args = \"serial=...\"",
        hw::format_node_name(entry->second), hw::format_node_name(node_ids.front()), entry->first,
        node_ids.front()));
  }
}

std::vector<int> get_unit_nodes(const Settings& settings, int node_id) {
  for (const auto& node_ids : group_nodes_by_unit(settings)) {
    if (node_ids.front() == node_id) return node_ids;
    if (node_ids.back() != node_id) continue;
    throw InputError(fmt::format(
        "device {} is the second channel of a radio, and runs in the process of --id {}", node_id,
        node_ids.front()));
  }
  throw InputError(fmt::format("there is no device {}: devices = {}", node_id, settings.devices));
}

hw::virtual_usrp::EmulatorConfig make_virtual_emulator_config(const Settings& settings, int trial) {
  std::vector<hw::virtual_usrp::RadioModel> models;
  for (int node_id = 0; node_id <= settings.devices && settings.uses_hardware_driver(); ++node_id)
    models.push_back(get_node_profile(settings, node_id).model);
  hw::virtual_usrp::EmulatorConfig config{
      make_emulator_settings(settings),
      1 + settings.devices,
      settings.get_testbed_seed(),
      settings.get_trial_seed(trial),
      settings.host_lead_ms,
      settings.virtual_usrp.fault,
      hw::virtual_usrp::EmulatorClock(settings.virtual_usrp.slow_motion),
      emulator::SharedArray(std::move(models)),
      settings.virtual_usrp.amplifier_settling_us};
  config.settings.sample_rate = select_emulator_rate(settings);
  return config;
}

Tick get_pad_ticks(const Settings& settings) {
  // The in-band backhaul's response slots have a fixed guard interval.
  constexpr Tick kMaxInBandPadTicks = 100;
  const Tick ticks =
      std::max(ms_to_ticks(settings.radio.pad_us * 1e-3, settings.channel.sample_rate),
               settings.uses_hardware_driver() ? hw::kTrailingPadTicks : 0);
  return settings.downlink == Downlink::in_band ? std::min(ticks, kMaxInBandPadTicks) : ticks;
}

double compute_tx_gain_offset_db(const Settings& settings, int node_id) {
  if (!settings.uses_iq_samples() ||
      (!settings.radio.defaults.tx_gain_db && settings.radio.nodes.empty()) ||
      !settings.is_emulated())
    return 0;
  const auto get_offset_db = [&](int id) {
    const double nominal_db = get_nominal_tx_gain_db(settings, id);
    return get_node_value(settings, id, &NodeRadioSettings::tx_gain_db).value_or(nominal_db) -
           nominal_db;
  };
  // A real radio's gain scale is device-specific, so loopback uses only the offsets from the
  // server's gain.
  return get_offset_db(node_id) - (uses_virtual_radios(settings) ? 0 : get_offset_db(0));
}

double compute_peak_power_w(const Settings& settings, int node_id) {
  return dbm_to_watts(settings.power.max_dbm + compute_tx_gain_offset_db(settings, node_id));
}

double compute_mean_snr(const Settings& settings, DeviceId device_id) {
  const double amplitude = settings.get_device_geometry().get_relative_amplitude(device_id);
  return amplitude * amplitude *
         db_to_power(settings.get_snr_db() +
                     compute_tx_gain_offset_db(settings, device_id.get_number()));
}

hw::RadioUnitConfig make_radio_unit_config(const Settings& settings,
                                           const std::vector<int>& node_ids) {
  const int first_node_id = node_ids.front();
  const std::string default_source = settings.uses_free_clocks() ? "internal" : "external";
  hw::RadioUnitConfig unit{get_node_args(settings, first_node_id),
                           get_node_value(settings, first_node_id, &NodeRadioSettings::clock_source)
                               .value_or(default_source),
                           get_node_value(settings, first_node_id, &NodeRadioSettings::time_source)
                               .value_or(default_source),
                           get_node_value(settings, first_node_id, &NodeRadioSettings::delay_ticks),
                           get_node_value(settings, first_node_id, &NodeRadioSettings::iq_tracking),
                           {}};
  for (const int node_id : node_ids) {
    unit.nodes.push_back({node_id,
                          get_node_value(settings, node_id, &NodeRadioSettings::tx_gain_db)
                              .value_or(get_nominal_tx_gain_db(settings, node_id)),
                          get_node_value(settings, node_id, &NodeRadioSettings::rx_gain_db),
                          get_node_string(settings, node_id, &NodeRadioSettings::tx_antenna),
                          get_node_string(settings, node_id, &NodeRadioSettings::rx_antenna)});
  }
  return unit;
}

}  // namespace airsum::config
