#pragma once

#include <filesystem>

#include "diagnostics/diagnostic.hpp"

namespace airsum::diagnostics {

/// Checks real-time priority, wake-up latency, kernel buffer sizes and the CPU governor.
/// `root_directory` contains proc/ and sys/.
void check_host(bool use_realtime_priority, const std::filesystem::path& root_directory,
                const DiagnosticCallback& report_diagnostic);

/// Checks for the firmware image and the udev rule without which UHD finds no USB radio. They are
/// advice if `has_usb_radio`, because UHD may be installed elsewhere.
void check_uhd_files(bool has_usb_radio, const std::filesystem::path& root_directory,
                     const DiagnosticCallback& report_diagnostic);

}  // namespace airsum::diagnostics
