#include "hw/driver_registry.hpp"

#include <gtest/gtest.h>

#include "core/error.hpp"

namespace airsum::hw {
namespace {

TEST(DriverRegistry, FindsEachDriverByName) {
  for (const RadioDriver& driver : get_radio_drivers()) {
    EXPECT_EQ(&get_radio_driver(driver.name), &driver);
  }
  EXPECT_THROW(get_radio_driver("loopback"), InputError);
}

TEST(DriverRegistry, UhdDriverRequiresDeviceType) {
  RadioUnitConfig config;
  config.nodes.resize(1);
  config.args = "serial=1234";
  EXPECT_THROW(get_radio_driver("uhd").validate_unit(config), InputError);
  config.args += ",type=virtual";
  EXPECT_NO_THROW(get_radio_driver("uhd").validate_unit(config));
}

TEST(DriverRegistry, DeviceArgumentIsLastValueOfKey) {
  EXPECT_EQ(get_device_argument("type=a, subtype=b,flag, type = virtual ", "type"), "virtual");
  EXPECT_EQ(get_device_argument("subtype=b,type", "type"), "");
}

}  // namespace
}  // namespace airsum::hw
