// The entry point of drivers/airsum-soapy.so.

#include "core/module.hpp"

#include "hw/soapy/soapy_radio.hpp"
#include "hw/streaming/unit_startup.hpp"

namespace airsum::hw {

AIRSUM_MODULE_ENTRY RadioSession* airsum_open_radio_session(const RadioSessionConfig& config) {
  const auto open_unit = [&](std::size_t index) {
    return std::make_shared<SoapyRadio>(config, index);
  };
  return open_streaming_session(config, open_unit).release();
}

}  // namespace airsum::hw
