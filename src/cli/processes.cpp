

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "config/radio_config.hpp"
#include "config/toml.hpp"
#include "distributed/transport_config.hpp"

namespace airsum::cli {

void run_processes_command(const CommonOptions& options) {
  const config::Settings settings =
      config::load_resolved_settings(options.config_path, options.overrides);
  config::validate_distributed_testbed(settings, "server");
  // Validates backhaul.address and backhaul.key.
  if (!settings.uses_in_band_downlink()) distributed::make_transport_config(settings, true, 0);
  if (config::uses_virtual_radios(settings)) print_output("air\n");
  for (const auto& nodes : config::group_nodes_by_unit(settings)) {
    print_output("{} {}\n", nodes.front() == 0 ? "server" : "device", nodes.front());
  }
}

}  // namespace airsum::cli
