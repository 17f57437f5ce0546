#include <fmt/core.h>

#include <map>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "config/radio_config.hpp"
#include "config/toml.hpp"
#include "core/stop.hpp"
#include "distributed/host_config.hpp"
#include "distributed/transport_config.hpp"
#include "experiment/experiment_config.hpp"
#include "experiment/local_trainer.hpp"
#include "experiment/task_loader.hpp"

namespace airsum::cli {

void run_device_command(const CommonOptions& options, DeviceId device_id) {
  const int node_id = device_id.get_number();
  config::Settings settings =
      config::load_resolved_settings(options.config_path, options.overrides);
  config::validate_distributed_testbed(settings, "device");
  std::vector<DeviceId> device_ids;
  std::vector<std::unique_ptr<learning::Task>> tasks;
  for (const int unit_node_id : config::get_unit_nodes(settings, node_id)) {
    device_ids.emplace_back(unit_node_id);
    tasks.push_back(experiment::load_task(settings, unit_node_id));
  }
  runtime::validate_calibration(settings);
  std::map<DeviceId, experiment::LocalTrainer> trainers;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    trainers.try_emplace(device_ids[index], experiment::make_local_training_config(settings),
                         *tasks[index]);
  }
  distributed::DeviceHost host(distributed::make_device_host_config(settings, device_ids, tasks),
                               [&trainers](DeviceId id, int trial, int round,
                                           std::span<const float> model, Buffer<float>& gradient) {
                                 trainers.at(id).compute_gradient(id, trial, round, model,
                                                                  gradient);
                               });

  records::RunDirectory run_directory = records::RunDirectory::create(
      options.output_directory, fmt::format("{}-device{}", options.get_run_name(), node_id),
      settings);
  if (const auto warning = distributed::check_key_permissions(settings))
    print_warnings({&*warning, 1});
  catch_stop_signals();
  host.run_devices(run_directory);
  print_output("Device {} took part in {} rounds. Its records are in {}\n", node_id,
               host.get_round_count(), run_directory.get_path().string());
}

}  // namespace airsum::cli
