#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "hw/radio.hpp"
#include "hw/ris_driver.hpp"

namespace airsum::runtime {

struct TestbedRisConfig {
  /// The serial port of a real panel.
  std::optional<std::string> port;
  /// If set, an emulated panel with this switching time, in host seconds, replaces `port`.
  std::optional<double> emulated_switch_s;
  Tick switch_ticks = 0;
  double timeout_s = 1;
};

/// Passes a pattern to the emulator of the RIS.
using RisPatternCallback = std::function<void(const RisPattern&)>;

/// Opens the testbed's RIS panel or its emulated RIS. With a real panel and emulated radios, each
/// pattern also goes to `on_pattern`. The switching time elapses on the clock of `server_radio`.
std::unique_ptr<hw::RisDriver> open_testbed_ris(const TestbedRisConfig& config,
                                                hw::Radio& server_radio,
                                                RisPatternCallback on_pattern);

}  // namespace airsum::runtime
