#include <spdlog/spdlog.h>

#include <thread>

#include "cli/command.hpp"
#include "config/radio_config.hpp"
#include "config/toml.hpp"
#include "core/error.hpp"
#include "core/stop.hpp"
#include "hw/virtual_usrp/shared_channel_memory.hpp"

namespace airsum::cli {

void run_air_command(const CommonOptions& options) {
  config::Settings settings = config::load_settings(options.config_path, options.overrides);
  settings.link = config::LinkKind::radio;
  config::resolve_settings(settings);
  if (!config::uses_virtual_radios(settings)) {
    throw InputError(
        "`airsum air` requires virtual USRPs, but radio.args does not have type=virtual");
  }
  catch_stop_signals();
  // Each radio renders its own receive samples, so this process only keeps the shared memory alive.
  const hw::virtual_usrp::SharedChannelMemory shared_memory(
      config::make_virtual_emulator_config(settings, 1), settings.virtual_usrp.air);
  spdlog::info(
      "the channel emulator is running for type=virtual,air={},node=0 to {}; Ctrl-C stops it",
      shared_memory.get_address(), settings.devices);
  while (!is_stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace airsum::cli
