#include <spdlog/spdlog.h>

#include "cli/job.hpp"
#include "config/radio_config.hpp"
#include "core/threading/parallel.hpp"
#include "distributed/host_config.hpp"
#include "distributed/transport_config.hpp"
#include "experiment/task_loader.hpp"

namespace airsum::cli {

void run_server_command(const CommonOptions& options) {
  experiment::RunLauncher launcher(options);
  const config::Settings& settings = launcher.settings;
  config::validate_distributed_testbed(settings, "server");
  // Rejects an invalid address or key before the run directory is created.
  if (!settings.uses_in_band_downlink()) distributed::make_transport_config(settings, true, 0);
  launcher.command = config::Command::server;
  if (const auto warning = distributed::check_key_permissions(settings))
    launcher.warnings.push_back(*warning);
  // A resumed run cannot change the setting, so it gets only a warning.
  if (!options.should_resume) distributed::validate_energy_stop(settings);
  run_with_threads(settings.threads, [&] {
    const auto task = experiment::load_task(launcher.settings, 0);
    std::optional<distributed::ServerHost> host;
    launcher.execute_run(
        *task,
        [&](const experiment::TrialContext& /*trial*/) {
          if (host) return host->make_network();
          host.emplace(distributed::make_server_host_config(settings, *task));
          auto network = host->make_network();
          spdlog::info("waiting {} for {} devices",
                       settings.uses_in_band_downlink() ? "on the in-band backhaul"
                                                        : "at " + settings.backhaul.address,
                       settings.devices);
          return network;
        },
        std::bind_front(execute_job, options));
  });
}

}  // namespace airsum::cli
