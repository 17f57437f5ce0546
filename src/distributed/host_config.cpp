#include "distributed/host_config.hpp"

#include <ranges>

#include "config/toml.hpp"
#include "core/checksum.hpp"
#include "core/error.hpp"
#include "distributed/transport_config.hpp"
#include "experiment/experiment_config.hpp"

namespace airsum::distributed {
namespace {

BackhaulConfig make_backhaul_config(const config::Settings& settings) {
  const config::BackhaulSettings& backhaul = settings.backhaul;
  return {.address = backhaul.address,
          .min_device_count = backhaul.min_devices,
          .wait_s = backhaul.wait_s,
          // A device reports a radio failure only after its own timeouts.
          .report_timeout_s = backhaul.timeout_s + 4 * settings.radio.timeout_s,
          .is_measuring = backhaul.measure};
}

SessionParameters make_session_parameters(const config::Settings& settings,
                                          const learning::Task& task, DeviceId device_id) {
  return {.settings = config::get_setting_values(settings, config::Scope::cluster),
          .model_size = task.size(),
          .sample_count = task.get_sample_count(device_id),
          .checksums = task.get_data_info().checksums};
}

protocol::CellConfig make_cell_config(const config::Settings& settings,
                                      const learning::Task& task) {
  config::SettingValues values = config::get_setting_values(settings, config::Scope::cluster);
  std::vector<std::uint64_t> sizes{task.size(), kProtocolVersion};
  for (const DeviceId device_id : make_device_ids(settings.devices))
    sizes.push_back(task.get_sample_count(device_id));
  // Only the server has test images, and it may lack the training images.
  ChecksumMap checksums = task.get_data_info().checksums;
  checksums.erase(learning::kTestImageChecksum);
  const auto image_checksum = checksums.extract(learning::kTrainingImageChecksum);
  Archive archive;
  archive(values, sizes, checksums);
  return {settings.devices, task.size(), compute_crc32(archive.release_bytes()),
          image_checksum ? image_checksum.mapped() : 0};
}

}  // namespace

ServerHostConfig make_server_host_config(const config::Settings& settings,
                                         const learning::Task& task) {
  ServerHostConfig config{runtime::make_testbed_config(settings), make_backhaul_config(settings),
                          task.size()};
  if (settings.uses_in_band_downlink()) {
    const config::BackhaulSettings& backhaul = settings.backhaul;
    config.in_band = {.cell = make_cell_config(settings, task),
                      .min_device_count = backhaul.min_devices,
                      .timeouts = {.join_s = backhaul.wait_s,
                                   .first_gradient_s = backhaul.wait_s,
                                   .inactivity_s = backhaul.timeout_s}};
    return config;
  }
  config.transport = make_transport_config(settings, true, task.size());
  for (const DeviceId device_id : make_device_ids(settings.devices))
    config.expected_parameters.push_back(make_session_parameters(settings, task, device_id));
  return config;
}

DeviceHostConfig make_device_host_config(const config::Settings& settings,
                                         std::span<const DeviceId> device_ids,
                                         std::span<const std::unique_ptr<learning::Task>> tasks) {
  DeviceHostConfig config{runtime::make_testbed_config(settings), make_backhaul_config(settings),
                          tasks.front()->size(), settings.threads};
  if (!settings.uses_in_band_downlink())
    config.transport = make_transport_config(settings, false, config.model_size);
  for (const auto& [device_id, task] : std::views::zip(device_ids, tasks)) {
    DeviceConfig& device = config.devices.emplace_back(
        device_id, experiment::compute_joules_per_tick(settings, device_id));
    if (config.transport) {
      device.parameters = make_session_parameters(settings, *task, device_id);
    } else {
      device.cell = make_cell_config(settings, *task);
    }
  }
  return config;
}

void validate_energy_stop(const config::Settings& settings) {
  if (!settings.stop.energy_j || settings.backhaul.measure) return;
  throw InputError(
      R"(stop.energy_j needs the devices' energies, which reach `airsum server` only with )"
      R"(backhaul.measure = true and downlink = "backhaul")");
}

}  // namespace airsum::distributed
