#pragma once

#include <memory>
#include <span>

#include "distributed/device_host.hpp"
#include "distributed/server_host.hpp"
#include "learning/task.hpp"

namespace airsum::config {
struct Settings;
}  // namespace airsum::config

namespace airsum::distributed {

ServerHostConfig make_server_host_config(const config::Settings& settings,
                                         const learning::Task& task);

/// `tasks` has the task of each of `device_ids`, which are the devices of one radio unit.
DeviceHostConfig make_device_host_config(const config::Settings& settings,
                                         std::span<const DeviceId> device_ids,
                                         std::span<const std::unique_ptr<learning::Task>> tasks);

/// Throws InputError if stop.energy_j is set but the devices' energies do not reach the server.
void validate_energy_stop(const config::Settings& settings);

}  // namespace airsum::distributed
