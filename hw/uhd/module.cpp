// The entry point of drivers/airsum-uhd.so.

#include "core/module.hpp"

#include "hw/streaming/streaming_session.hpp"
#include "hw/uhd/usrp.hpp"

namespace airsum::hw {

AIRSUM_MODULE_ENTRY RadioSession* airsum_open_radio_session(const RadioSessionConfig& config) {
  std::vector<std::shared_ptr<Usrp>> usrps;
  usrps.reserve(config.units.size());
  for (std::size_t i = 0; i < config.units.size(); ++i) {
    usrps.push_back(std::make_shared<Usrp>(config, i));
  }
  if (config.has_common_pps) Usrp::synchronize_time(usrps);
  for (const auto& usrp : usrps) usrp->tune_channels();
  const std::vector<std::shared_ptr<RadioUnit>> units(usrps.begin(), usrps.end());
  return start_streaming_session(units).release();
}

}  // namespace airsum::hw
