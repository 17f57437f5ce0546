#include "hw/driver_registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <ranges>

#include "core/error.hpp"

namespace airsum::hw {

std::span<const RadioDriver> get_radio_drivers() {
  static const std::array drivers{
#define AIRSUM_RADIO_DRIVER(name) make_##name##_driver(),
#include "hw/drivers.inc"
#undef AIRSUM_RADIO_DRIVER
  };
  return drivers;
}

const RadioDriver& get_radio_driver(std::string_view name) {
  const std::span drivers = get_radio_drivers();
  const auto driver = std::ranges::find(drivers, name, &RadioDriver::name);
  if (driver != drivers.end()) return *driver;
  throw InputError(
      fmt::format("unknown radio driver '{}': expected one of {}", name,
                  fmt::join(drivers | std::views::transform(&RadioDriver::name), ", ")));
}

std::string get_device_argument(std::string_view args, std::string_view key) {
  std::string value;
  for (const auto field : args | std::views::split(',')) {
    const std::string pair(field.begin(), field.end());
    const std::size_t separator = pair.find('=');
    if (separator != std::string::npos && boost::trim_copy(pair.substr(0, separator)) == key) {
      value = boost::trim_copy(pair.substr(separator + 1));
    }
  }
  return value;
}

}  // namespace airsum::hw
