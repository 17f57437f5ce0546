// Text formatting shared by reports and console summaries.

#pragma once

#include <optional>

#include "report/report_config.hpp"

namespace airsum::report {

/// Formats `value` with three significant digits and an SI prefix.
std::string format_si(double value, const char* unit);

/// Returns "8 devices, emulated radios at 20.0 dB", or "1 to 2 of 3 devices, ..." if
/// `min_sender_count` is below the device count.
std::string describe_link(const LinkDescription& link, std::optional<int> min_sender_count = {},
                          std::optional<int> max_sender_count = {});

}  // namespace airsum::report
