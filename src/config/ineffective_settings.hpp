// Detection of settings that cannot change the result of a command, given the other settings.
#pragma once

#include <functional>
#include "config/settings.hpp"
#include "core/warning.hpp"

namespace airsum::config {

enum class Command : std::uint8_t { run, server, sweep, aggregate };

/// Returns the reason why `key` has no effect under the resolved `settings`, or null if it may have
/// an effect.
const char* find_no_effect_reason(std::string_view key, const Settings& settings, Command command);

/// Returns one warning per reason for the settings that differ from their defaults and have no
/// effect. Skips host-only keys and keys for which `is_exempt` returns true.
std::vector<Warning> find_ineffective_settings(
    Settings settings, Command command,
    const std::function<bool(const std::string&)>& is_exempt = {});

/// `keys` is a human-readable list of setting keys.
Warning make_ineffective_warning(std::string_view keys, std::string_view reason);

}  // namespace airsum::config
