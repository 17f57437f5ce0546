// The part of the UHD driver that is linked into the program. The rest is a module that is loaded
// on demand, because loading UHD is slow.

#include "hw/uhd/driver.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "core/error.hpp"
#include "core/module.hpp"
#include "core/threading/thread_limit.hpp"
#include "hw/driver_registry.hpp"

namespace airsum::hw {
namespace {

constexpr int kUhdThreadCount = 3;

/// UHD reads these variables when it is loaded. Its fast-path log (L, U, O) is redundant with
/// Fault.
void configure_uhd_logging() {
  ::setenv("UHD_LOG_CONSOLE_LEVEL", "warning", 0);
  ::setenv("UHD_LOG_FASTPATH_DISABLE", "1", 0);
}

void validate_usrp(const RadioUnitConfig& config) {
  if (!get_device_argument(config.args, "type").empty()) return;
  throw InputError(fmt::format(
      "radio.args='{}' of {} has no type, so UHD would broadcast on every network. Add one, such "
      "as type=b200, type=usrp2, type=x300 or type=virtual",
      config.args, format_node_name(config.nodes.front().node_id)));
}

bool is_virtual_usrp(std::string_view args) {
  return get_device_argument(args, "type") == "virtual";
}

std::unique_ptr<RadioSession> open_usrps(const RadioSessionConfig& config) {
  configure_uhd_logging();
  // Each unit has three streaming threads and one processing thread.
  require_threads(4 * static_cast<int>(config.units.size()) + kUhdThreadCount, "the radios");
  return create_from_module<RadioSession>("drivers/airsum-uhd.so", "airsum_open_radio_session",
                                          config);
}

}  // namespace

RadioDriver make_uhd_driver() {
  return {.name = "uhd",
          .validate_unit = validate_usrp,
          .is_virtual = is_virtual_usrp,
          .open_session = open_usrps};
}

void load_virtual_usrp() {
  configure_uhd_logging();
  require_threads(kUhdThreadCount, "UHD");
  load_module("uhd-modules/airsum-virtual.so");
}

}  // namespace airsum::hw
