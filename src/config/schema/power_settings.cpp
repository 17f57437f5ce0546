// The [power] table.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {
namespace {

/// The key `power.scheme` names a power rule, or "ideal", which selects the error-free link.
void register_scheme(SettingsRegistry& registry, Settings& settings) {
  const EnumType rule_type{control::get_scheme_names()};
  EnumType type = rule_type;
  type.names.emplace(type.names.begin() + std::to_underlying(control::Scheme::custom),
                     kIdealSchemeName);
  const auto parse = [&settings, rule_type](std::string_view text) {
    const auto index = rule_type.parse(text);
    if (!index && normalize_name(text) != kIdealSchemeName) return false;
    settings.is_ideal_scheme = !index;
    // The error-free link has the constant learning rate of cda-f by default.
    settings.power.scheme = index ? static_cast<control::Scheme>(*index) : control::Scheme::cda_f;
    return true;
  };
  registry.add_descriptor({"power.scheme",
                           EnumType::kValueType,
                           Scope::cluster,
                           "Power control scheme; ideal is the error-free mean, and custom is a "
                           "rule supplied through the library",
                           type.describe_values(),
                           {"power_control", "power_allocation", "algorithm", "strategy"},
                           parse,
                           [&settings] { return quote_toml_string(settings.get_scheme_name()); }});
}

}  // namespace

void register_power_settings(SettingsRegistry& registry, Settings& settings) {
  register_scheme(registry, settings);
  control::PowerSettings& power = settings.power;
  registry.add("power.max_dbm", power.max_dbm, NumberType{-60, 60},
               "Peak transmit power: the limit on the mean power of a burst",
               {.synonyms = {"tx_power", "tx_power_dbm", "transmit_power", "max_power",
                             "peak_power", "p_max"}});
  registry.add("power.schedule", power.schedule, EnumType{{"fixed", "inverse", "inverse-square"}},
               "Learning rate schedule: after n rounds the rate is divided by 1, 1 + n/R or (1 + "
               "n/R)^2. Auto: inverse for minef-a, inverse-square for cda-a, otherwise fixed",
               {.synonyms = {"lr_scheduler", "lr_schedule", "lr_decay", "learning_rate_decay"}});
  registry.add("power.decay_rounds", power.decay_rounds, NumberType{0.01, 1e9},
               "Time constant R of power.schedule. Auto: 500 for minef-a, otherwise 100",
               {.synonyms = {"decay_steps"}});
  registry.add("power.epsilon", power.epsilon, NumberType{1e-6, 1e6},
               "For cda-plus, the accepted ratio of channel noise to gradient variance");
  registry.add("power.gamma_db", power.gamma_db, NumberType{-200, 200},
               "Receiver scaling factor of minef, relative to the path gain");
  registry.add("power.budget_j", power.budget_j, NumberType{1e-30, 1e6},
               "Energy budget per device and round for dsec and gcads",
               {.synonyms = {"energy_budget"}});
  registry.add("power.payload_ms", power.payload_ms, NumberType{1e-6, 1e6},
               "Payload duration T of a round on the model link");
}

}  // namespace airsum::config
