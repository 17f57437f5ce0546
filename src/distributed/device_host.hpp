#pragma once

#include <mutex>
#include <stop_token>

#include "distributed/backhaul_config.hpp"
#include "distributed/device_round_recorder.hpp"
#include "distributed/messages.hpp"
#include "distributed/transport.hpp"
#include "protocol/in_band/config.hpp"
#include "records/run_directory.hpp"
#include "runtime/testbed.hpp"
#include "runtime/testbed_config.hpp"

namespace airsum::distributed {

struct DeviceConfig {
  DeviceId device_id;
  double joules_per_tick = 0;  ///< At peak power
  /// For the out-of-band backhaul. The host adds the frequency once its radio is open.
  SessionParameters parameters{};
  protocol::CellConfig cell{};  ///< For the in-band backhaul
};

struct DeviceHostConfig {
  runtime::TestbedConfig testbed;
  BackhaulConfig backhaul;
  std::size_t model_size = 0;
  int thread_count = 0;                        ///< For each device; 0 means one per core
  std::optional<TransportConfig> transport{};  ///< Unset for the in-band backhaul
  std::vector<DeviceConfig> devices{};         ///< In the order of the radio's channels
};

/// Runs the one or two devices of a radio unit, each on its own thread, for a server in another
/// process.
class DeviceHost {
 public:
  DeviceHost(DeviceHostConfig config, runtime::GradientCallback compute_gradient);

  /// Opens the radio, and returns when the server ends the run or a stop is requested. Throws
  /// InputError if the server rejects a device, and RunError on a server timeout or a radio
  /// failure.
  void run_devices(records::RunDirectory& run_directory);

  /// Returns the number of models that the first device has received.
  [[nodiscard]] std::int64_t get_round_count() const { return round_count_; }

 private:
  /// If the device fails, the other one is stopped.
  void run_device(const runtime::Testbed& testbed, std::size_t channel_index,
                  records::RunDirectory& run_directory);
  void run_out_of_band(const runtime::Testbed& testbed, std::size_t channel_index,
                       const TransportConfig& transport_config,
                       DeviceRoundRecorder& recorder) const;
  void run_in_band(const runtime::Testbed& testbed, std::size_t channel_index,
                   DeviceRoundRecorder& recorder) const;
  [[nodiscard]] bool should_stop() const;
  void append_record(records::RunDirectory& run_directory, const DeviceConfig& device,
                     const DeviceRoundRecord& record);

  DeviceHostConfig config_;
  runtime::GradientCallback compute_gradient_;
  std::stop_source stop_;
  std::mutex record_mutex_;
  std::int64_t round_count_ = 0;
};

}  // namespace airsum::distributed
