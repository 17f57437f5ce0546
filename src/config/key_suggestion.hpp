#pragma once

#include <span>
#include <string_view>

#include "config/setting.hpp"

namespace airsum::config {

/// Returns the setting whose key or synonym is most similar to `unknown_key`, or null if none is
/// similar.
const Setting* suggest_setting(std::string_view unknown_key, std::span<const Setting> descriptors);

}  // namespace airsum::config
