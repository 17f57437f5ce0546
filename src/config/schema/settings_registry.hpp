#pragma once

#include "config/setting.hpp"
#include "config/settings.hpp"
#include "config/value_types.hpp"

namespace airsum::config {

struct SettingOptions {
  Scope scope = Scope::cluster;
  std::vector<std::string_view> synonyms{};  ///< String literals; see `Setting::synonyms`
};

/// Collects setting descriptors. `Type` is one of the types in value_types.hpp.
class SettingsRegistry {
 public:
  template <class Value, class Type>
  void add(const std::string& key, Value& value, const Type& type, const std::string& description,
           const SettingOptions& options = {}) {
    static_assert(Type::kValueType != ValueType::path, "a path setting must be optional");
    add_descriptor({key, Type::kValueType, options.scope, description, type.describe_values(),
                    options.synonyms,
                    [&value, type](std::string_view text) { return parse_into(value, type, text); },
                    [&value, type] { return type.format(value); }});
  }

  /// Registers an optional setting, whose value "auto" means unset.
  template <class Value, class Type>
  void add(const std::string& key, std::optional<Value>& value, const Type& type,
           const std::string& description, const SettingOptions& options = {}) {
    add_descriptor(
        {key, Type::kValueType, options.scope, description, type.describe_values() + ", or auto",
         options.synonyms,
         [&value, type](std::string_view text) {
           value.reset();
           return is_auto(text) || parse_into(value.emplace(), type, text);
         },
         [&value, type] { return value ? type.format(*value) : std::string(kAutoLiteral); }});
    if constexpr (Type::kValueType == ValueType::path) descriptors_.back().path = &value;
  }

  /// Registers a setting that does not map to a single field.
  void add_descriptor(Setting descriptor) { descriptors_.push_back(std::move(descriptor)); }

  std::vector<Setting> release_descriptors() && { return std::move(descriptors_); }

 private:
  template <class Value, class Type>
  static bool parse_into(Value& value, const Type& type, std::string_view text) {
    const auto parsed = type.parse(text);
    if (parsed) value = static_cast<Value>(*parsed);
    return parsed.has_value();
  }

  std::vector<Setting> descriptors_;
};

inline EnumType make_radio_model_type() {
  using hw::virtual_usrp::kRadioModelNames;
  return {{kRadioModelNames.begin(), kRadioModelNames.end()}};
}

// Each function registers the tables of one topic, and is defined in the file of that topic.
void register_run_settings(SettingsRegistry& registry, Settings& settings);
void register_learning_settings(SettingsRegistry& registry, Settings& settings);
void register_power_settings(SettingsRegistry& registry, Settings& settings);
void register_channel_settings(SettingsRegistry& registry, Settings& settings);
void register_interference_settings(SettingsRegistry& registry, Settings& settings);
void register_ris_settings(SettingsRegistry& registry, Settings& settings);
void register_scheduler_settings(SettingsRegistry& registry, Settings& settings);
void register_emulator_settings(SettingsRegistry& registry, Settings& settings);
void register_protocol_settings(SettingsRegistry& registry, Settings& settings);
void register_radio_settings(SettingsRegistry& registry, Settings& settings);
void register_backhaul_settings(SettingsRegistry& registry, Settings& settings);
void register_record_settings(SettingsRegistry& registry, Settings& settings);

}  // namespace airsum::config
