#include "config/ineffective_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "config/setting.hpp"
#include "core/error.hpp"

namespace airsum::config {
namespace {

using control::Scheme;
using learning::TaskName;

struct EffectRule {
  bool has_effect;
  /// Space-separated keys. A trailing '*' matches a prefix, and a leading '!' excludes a key.
  std::string_view patterns;
  const char* reason;
};

/// Host-only keys. They produce no warning, because one file serves several commands, and both real
/// and virtual radios.
constexpr std::string_view kHostPatterns =
    "threads emulator.air emulator.radio_model backhaul.address backhaul.key record.checkpoint_s";

constexpr const char* kNoDriverReason = R"(link is neither "uhd" nor "soapy")";

bool matches_patterns(std::string_view key, std::string_view patterns) {
  bool is_match = false;
  for (const auto token : std::views::split(patterns, ' ')) {
    std::string_view pattern(token);
    const bool is_exception = pattern.starts_with('!');
    pattern.remove_prefix(is_exception ? 1 : 0);
    if (pattern.ends_with('*') ? key.starts_with(pattern.substr(0, pattern.size() - 1))
                               : key == pattern)
      is_match = !is_exception;
  }
  return is_match;
}

void add_task_rules(const Settings& settings, Command command, std::vector<EffectRule>& rules) {
  const learning::TaskSettings& task = settings.task;
  const bool is_adam = settings.optimizer.name == learning::OptimizerName::adam;
  std::error_code ignored_error;
  const bool has_table = task.data && !is_directory(*task.data, ignored_error);
  rules.append_range(std::initializer_list<EffectRule>{
      {command != Command::aggregate, "task.* optimizer.* stop.* power.schedule power.decay_rounds",
       "array aggregation does not train a model"},
      {has_table, "task.label task.feature_columns task.header", "task.data is not a table"},
      {task.name == TaskName::torchscript, "task.model", "task.name is not torchscript"},
      {task.is_classification() && task.name != TaskName::softmax, "task.processor",
       "this task.name does not use libtorch"},
      {task.name == TaskName::cnn || task.name == TaskName::resnet18, "task.dropout",
       "task.name is neither cnn nor resnet18"},
      {task.is_classification(), "task.weight_decay stop.accuracy", "the task is not a classifier"},
      {!task.is_classification(), "stop.gap", "a classifier has no optimality gap"},
      {!task.is_classification() && !task.data, "task.samples task.features",
       "the data is not synthetic"},
      {task.get_partition_kind() == learning::PartitionKind::dirichlet, "task.dirichlet_alpha",
       "task.partition is not dirichlet"},
      {!is_adam, "optimizer.momentum", "optimizer.name is not sgd"},
      {is_adam, "optimizer.beta1 optimizer.beta2 optimizer.epsilon",
       "optimizer.name is not adam"}});
}

void add_link_rules(const Settings& settings, Command command, std::vector<EffectRule>& rules) {
  const bool is_model = settings.link == LinkKind::model;
  const bool is_server = command == Command::server;
  rules.append_range(std::initializer_list<EffectRule>{
      {!settings.is_error_free(),
       "link uplink downlink power.max_dbm stop.energy_j channel.* ris.* adaptive.* csi.* timer.* "
       "phy.* clock.* emulator.* fault.* radio.* check.* backhaul.* interference.*",
       R"(power.scheme = "ideal" uses no link)"},
      {!is_model,
       "downlink csi.* phy.* clock.* emulator.* fault.* backhaul.* radio.* !radio.frequency_hz "
       "check.* !check.max_drops channel.delay_spread_ns ris.refresh_db ris.switch_ms ris.fallback "
       "channel.trace_delays_ns interference.*",
       R"(link = "model" has no samples)"},
      {!is_model || settings.uses_digital_uplink(), "check.max_drops",
       R"(link = "model" drops no analog round)"},
      {is_model && !settings.uses_digital_uplink(), "power.payload_ms",
       R"(it applies only to the analog uplink on link = "model")"},
      {is_model, "adaptive.bandwidth_hz", R"(it applies only on link = "model")"},

      {settings.uses_hardware_driver(),
       "emulator.slow_motion emulator.amplifier_settling_us fault.* radio.* !radio.frequency_hz "
       "!radio.lead_ms !radio.tx_gain_db !radio.delay_ticks "
       "!radio.rx_gain_db !radio.pad_us",
       kNoDriverReason},
      // Stored runs have a delay of 0, which no simulated radio exceeds.
      {settings.uses_hardware_driver() || settings.radio.defaults.delay_ticks == 0,
       "radio.delay_ticks", kNoDriverReason},
      {settings.is_emulated(), "emulator.* fault.* interference.* clock.* !clock.source !clock.ppm",
       "the radios are real"},
      {settings.is_emulated() || settings.uses_software_fading(), "channel.*",
       "the channel is real"},
      {settings.virtual_usrp.fault.kind != hw::virtual_usrp::FaultKind::none, "fault.* !fault.kind",
       R"(fault.kind is "none")"},
      {!is_server || settings.backhaul.measure, "stop.energy_j",
       "the server receives no energy reports without backhaul.measure"},
      {is_server, "backhaul.measure", "all nodes run in one process"},
      {command != Command::aggregate, "backhaul.min_devices",
       "the mean of an array needs every row"},
      {is_server || !settings.uses_digital_uplink(), "backhaul.min_devices",
       "the digital uplink's scheduler selects the devices"},
      {is_server || (settings.uses_in_band_downlink() && settings.uses_hardware_driver()),
       "backhaul.wait_s backhaul.timeout_s", "no real-time timeout applies to the devices"},
      {settings.uses_free_clocks(),
       "clock.ppm clock.allan_deviation clock.random_walk_deviation clock.warmup_*",
       R"(clock.source is "shared")"},
      {!settings.uses_free_clocks(), "clock.wander_*", R"(clock.source is "free")"},
      {settings.channel.clock.warmup_ppm > 0, "clock.warmup_s", "clock.warmup_ppm is 0"},
      {settings.channel.clock.wander_deg > 0, "clock.wander_s", "clock.wander_deg is 0"},
      {settings.csi_source == CsiSource::reciprocity || settings.uses_in_band_downlink() ||
           settings.uses_digital_uplink(),
       "phy.floor_db", "the server sounds every channel and sends no packets"}});
}

void add_channel_rules(const Settings& settings, Command command, std::vector<EffectRule>& rules) {
  using emulator::FadingKind;
  const FadingKind fading = settings.channel.fading.kind;
  emulator::LinkBudget derived = settings.link_budget;
  derived.snr_db.reset();
  // The config.toml of a run stores the derived SNR together with the settings that it was derived
  // from.
  const bool is_snr_derived =
      std::abs(derived.get_mean_snr_db(settings.power.max_dbm) - settings.get_snr_db()) < 1e-9;
  const bool has_ris = settings.ris.elements > 0;
  const bool has_positions = has_ris && settings.channel.ris.has_positions;
  const bool is_flat = !settings.uses_iq_samples() || settings.channel.fading.delay_spread_ns == 0;
  const bool uses_path_loss = is_snr_derived || has_positions;
  rules.append_range(std::initializer_list<EffectRule>{
      {uses_path_loss, "channel.gain_at_1m_db channel.frequency_exponent",
       "channel.snr_db overrides the path loss"},
      {settings.link_budget.distances_m.empty(), "channel.distance_m channel.farthest_m",
       "channel.distances_m is set"},
      {uses_path_loss || settings.has_device_distances(),
       "channel.distance_m channel.path_loss_exponent", "channel.snr_db overrides the path loss"},
      {settings.uses_hardware_driver() || (uses_path_loss && derived.frequency_exponent > 0) ||
           (settings.uses_iq_samples() && (settings.uses_free_clocks() || settings.ris.port ||
                                           settings.record_iq || settings.calibration_path)),
       "radio.frequency_hz", "neither a clock nor the path loss depends on the carrier"},
      // Otherwise the noise level only scales the recorded gains, which a sweep does not store.
      {is_snr_derived || command != Command::sweep, "channel.noise_dbm",
       "channel.snr_db fixes the SNR"},
      {settings.trace.path.has_value(), "channel.trace_*", "channel.trace is not set"},
      {!settings.trace.path, "channel.profile channel.delay_spread_ns",
       "channel.trace replaces the fading"},
      // The paths of a RIS fade with a trace too.
      {!settings.trace.path || has_ris,
       "channel.fading channel.doppler_hz channel.rician_k_db channel.nakagami_m",
       "channel.trace replaces the fading"},
      {fading == FadingKind::rician, "channel.rician_k_db", "channel.fading is not rician"},
      {fading == FadingKind::nakagami, "channel.nakagami_m", "channel.fading is not nakagami"},
      {fading != FadingKind::none, "channel.profile channel.delay_spread_ns channel.doppler_hz",
       R"(channel.fading is "none")"},
      {!is_flat || emulator::get_profile_los_fraction(settings.channel.fading.profile) > 0,
       "channel.profile", "the channel is flat"},
      {has_ris, "ris.* !ris.elements !ris.port !ris.fallback", "ris.elements is 0"},
      {!has_positions, "ris.element_gain_db", "the element gain is derived from ris.positions_m"},
      {has_positions, "ris.path_loss_exponent", "ris.positions_m is empty"},
      {settings.ris.port.has_value(), "ris.timeout_s", "ris.port is not set"}});
}

void add_interference_rules(const Settings& settings, std::vector<EffectRule>& rules) {
  using emulator::InterferenceKind;
  const InterferenceKind kind = settings.channel.interference.kind;
  rules.append_range(std::initializer_list<EffectRule>{
      {kind != InterferenceKind::none, "interference.* !interference.kind",
       R"(interference.kind is "none")"},
      {kind == InterferenceKind::recording, "interference.file",
       R"(interference.kind is not "recording")"},
      {kind != InterferenceKind::recording, "interference.duty_cycle",
       "a recording has its own duty cycle"}});
}

void add_power_rules(const Settings& settings, std::vector<EffectRule>& rules) {
  const Scheme scheme = settings.power.scheme;
  const control::RequiredFeedback feedback = control::get_required_feedback(scheme);
  const bool is_decaying = control::compute_rate_factor(settings.power, 2) != 1;
  rules.append_range(std::initializer_list<EffectRule>{
      {settings.uses_digital_uplink(), "adaptive.*", R"(uplink is not "digital")"},
      {!settings.uses_digital_uplink(),
       "task.batch timer.* csi.source phy.mapping phy.precompensate check.tolerance power.epsilon "
       "power.gamma_db power.budget_j phy.fft_size phy.cyclic_prefix",
       "the digital uplink's scheduler does not use it"},
      {!settings.uses_digital_uplink() || settings.uses_hardware_driver(), "radio.pad_us",
       R"(link is not "uhd")"},
      {!settings.uses_digital_uplink() || is_decaying, "power.scheme",
       "the digital uplink allocates transmit power itself"},
      {is_decaying, "power.decay_rounds", "the learning rate is fixed"},
      {scheme == Scheme::cda_plus, "power.epsilon", "power.scheme is not cda-plus"},
      {scheme == Scheme::minef || scheme == Scheme::minef_a, "power.gamma_db",
       "power.scheme is neither minef nor minef-a"},
      {scheme == Scheme::dsec || scheme == Scheme::gcads, "power.budget_j",
       "power.scheme is neither dsec nor gcads"},
      {feedback != control::RequiredFeedback::all, "timer.*", "this power.scheme uses no timer"},
      {feedback == control::RequiredFeedback::least || settings.link == LinkKind::model,
       "timer.scheme", "this power.scheme always uses slots"},
      {!settings.uses_ideal_timer(), "timer.step_db", R"(timer.scheme is "ideal")"},
      {settings.uses_backoff(), "timer.map timer.windows", "no backoff timer is in use"}});
}

std::vector<EffectRule> make_rules(const Settings& settings, Command command) {
  std::vector<EffectRule> rules{{false, kHostPatterns, "it does not change results"}};
  add_link_rules(settings, command, rules);
  add_task_rules(settings, command, rules);
  add_channel_rules(settings, command, rules);
  add_interference_rules(settings, rules);
  add_power_rules(settings, rules);
  std::erase_if(rules, [](const EffectRule& rule) { return rule.has_effect; });
  return rules;
}

const char* find_reason(std::string key, const Settings& settings,
                        std::span<const EffectRule> rules) {
  if (const std::optional<int> node_id = parse_node_id(key)) {
    if (*node_id > settings.devices) return "the device id exceeds the setting devices";
    key = "radio" + key.substr(key.rfind('.'));
  }
  const auto rule = std::ranges::find_if(rules, [&](const EffectRule& candidate) {
    return matches_patterns(key, candidate.patterns);
  });
  return rule == rules.end() ? nullptr : rule->reason;
}

/// Returns the keys whose default "auto" is replaced with a value by `resolve_settings`.
std::set<std::string> find_derived_keys() {
  Settings settings;
  std::vector descriptors = register_settings(settings);
  std::erase_if(descriptors,
                [](const Setting& setting) { return setting.format() != kAutoLiteral; });
  resolve_settings(settings);
  std::set<std::string> keys;
  for (const Setting& setting : descriptors) {
    if (setting.format() != kAutoLiteral) keys.insert(setting.key);
  }
  return keys;
}

}  // namespace

const char* find_no_effect_reason(std::string_view key, const Settings& settings, Command command) {
  return find_reason(std::string(key), settings, make_rules(settings, command));
}

Warning make_ineffective_warning(std::string_view keys, std::string_view reason) {
  return {"ineffective_setting", fmt::format("no effect from {}: {}", keys, reason)};
}

std::vector<Warning> find_ineffective_settings(
    Settings settings, Command command, const std::function<bool(const std::string&)>& is_exempt) {
  const std::vector rules = make_rules(settings, command);
  Settings defaults;
  for (const int node_id : settings.radio.nodes | std::views::keys) defaults.radio.nodes[node_id];
  const std::vector descriptors = register_settings(settings);
  std::vector<std::tuple<const Setting*, std::string, const char*>> changes;
  for (const auto& [setting, default_setting] :
       std::views::zip(descriptors, register_settings(defaults))) {
    const std::string text = setting.format();
    if (text == default_setting.format() || matches_patterns(setting.key, kHostPatterns)) continue;
    // A zero delay spread matches the behaviour of the model link and keeps a loopback run of the
    // same file comparable.
    if (setting.key == "channel.delay_spread_ns" && settings.channel.fading.delay_spread_ns == 0)
      continue;
    const char* reason = find_reason(setting.key, settings, rules);
    if (reason != nullptr && !(is_exempt && is_exempt(setting.key)))
      changes.emplace_back(&setting, text, reason);
  }
  static const std::set derived_keys = find_derived_keys();
  // A value that `resolve_settings` reproduces from "auto" was derived, not set by the user.
  for (const auto& [setting, text, reason] : changes) {
    if (derived_keys.contains(setting->key)) setting->parse("auto");
  }
  try {
    resolve_settings(settings);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): unresolved keys are reported
  }
  std::map<std::string_view, std::vector<std::string>> keys_by_reason;
  for (const auto& [setting, text, reason] : changes) {
    if (!derived_keys.contains(setting->key) || setting->format() != text)
      keys_by_reason[reason].push_back(setting->key);
  }
  std::vector<Warning> warnings;
  warnings.reserve(keys_by_reason.size());
  for (const auto& [reason, keys] : keys_by_reason)
    warnings.push_back(make_ineffective_warning(fmt::format("{}", fmt::join(keys, ", ")), reason));
  return warnings;
}

}  // namespace airsum::config
