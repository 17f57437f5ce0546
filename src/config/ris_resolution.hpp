#pragma once

#include "config/settings.hpp"

namespace airsum::config {

/// The step of `resolve_settings` that resolves the device geometry and the RIS.
void resolve_ris_settings(Settings& settings);

}  // namespace airsum::config
