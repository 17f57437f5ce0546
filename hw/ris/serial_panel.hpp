#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "hw/ris_driver.hpp"

// Serial driver for an OpenSourceRIS panel: 16 x 16 one-bit elements, in row-major order from the
// top left in front view.

namespace airsum::hw {

inline constexpr RisSpecification kPanelShape{256, 1, false};
inline constexpr double kPanelMinFrequencyHz = 5.15e9;
inline constexpr double kPanelMaxFrequencyHz = 5.875e9;

/// Throws RunError if the panel does not respond within `timeout_s`. The driver reads back every
/// pattern that it sets.
std::unique_ptr<RisDriver> open_serial_panel(const std::string& port, double timeout_s);

/// The panel's pattern encoding: 64 hexadecimal digits, with element 0 in the most significant bit.
std::string format_hex_pattern(const RisPattern& pattern);
std::optional<RisPattern> parse_hex_pattern(std::string_view digits);

/// Emulates the panel's firmware on a pseudo-terminal for the lifetime of this object.
class EmulatedPanel {
 public:
  /// Applying a pattern takes `switch_s`. `on_pattern_latched` is then called on the firmware
  /// thread.
  EmulatedPanel(double switch_s, std::function<void(const RisPattern&)> on_pattern_latched);
  EmulatedPanel(const EmulatedPanel&) = delete;
  EmulatedPanel& operator=(const EmulatedPanel&) = delete;
  ~EmulatedPanel();

  [[nodiscard]] const std::string& get_port() const { return port_; }

 private:
  class Firmware;

  std::string port_;
  std::unique_ptr<Firmware> firmware_;
};

}  // namespace airsum::hw
