// The part of the SoapySDR driver that is linked into the program. The rest is an optional module.

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/error.hpp"
#include "core/module.hpp"
#include "core/threading/thread_limit.hpp"
#include "hw/driver_registry.hpp"

namespace airsum::hw {
namespace {

constexpr const char* kSoapyModulePath = "drivers/airsum-soapy.so";

void validate_soapy_unit(const RadioUnitConfig& config) {
  constexpr std::array kUntimedDrivers{"airspy",   "airspyhf",  "audio",  "hackrf",
                                       "plutosdr", "redpitaya", "rtlsdr", "sdrplay"};
  const std::string node_name = format_node_name(config.nodes.front().node_id);
  const std::string driver = get_device_argument(config.args, "driver");
  if (driver.empty() || (driver == "uhd" && get_device_argument(config.args, "type").empty())) {
    throw InputError(fmt::format(
        "radio.args='{}' of {} has no {}, so SoapySDR would broadcast on every network. Use "
        "driver=lime, driver=bladerf, or driver=uhd with a type, such as type=virtual",
        config.args, node_name, driver.empty() ? "driver" : "type"));
  }
  if (std::ranges::contains(kUntimedDrivers, boost::to_lower_copy(driver))) {
    throw InputError(
        fmt::format("the radio of {} has driver={}, which cannot transmit at a given time, so its "
                    "signal cannot "
                    "be aligned with the others. Use a LimeSDR, a bladeRF or a USRP",
                    node_name, driver));
  }
}

/// Another module would ignore type=virtual, and open a real radio.
bool is_virtual_soapy_unit(std::string_view args) {
  return get_device_argument(args, "driver") == "uhd" &&
         get_device_argument(args, "type") == "virtual";
}

std::unique_ptr<RadioSession> open_soapy_radios(const RadioSessionConfig& config) {
  if (!has_module(kSoapyModulePath)) {
    throw InputError(
        R"(link = "soapy" needs SoapySDR, which this build lacks: install libsoapysdr-dev and build again)");
  }
  // Each unit has three streaming threads, one processing thread and those of its module.
  require_threads(6 * static_cast<int>(config.units.size()), "the radios");
  return create_from_module<RadioSession>(kSoapyModulePath, "airsum_open_radio_session", config);
}

}  // namespace

RadioDriver make_soapy_driver() {
  return {.name = "soapy",
          .validate_unit = validate_soapy_unit,
          .is_virtual = is_virtual_soapy_unit,
          .open_session = open_soapy_radios};
}

}  // namespace airsum::hw
