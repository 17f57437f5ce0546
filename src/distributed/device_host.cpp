#include "distributed/device_host.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <future>

#include "core/error.hpp"
#include "core/stop.hpp"
#include "core/threading/parallel.hpp"
#include "distributed/backhaul_client.hpp"
#include "protocol/in_band/backhaul_client.hpp"
#include "records/file_names.hpp"
#include "runtime/device_loop.hpp"

namespace airsum::distributed {

DeviceHost::DeviceHost(DeviceHostConfig config, runtime::GradientCallback compute_gradient)
    : config_(std::move(config)), compute_gradient_(std::move(compute_gradient)) {}

void DeviceHost::run_devices(records::RunDirectory& run_directory) {
  const int first_node_id = config_.devices.front().device_id.get_number();
  const runtime::Testbed testbed = runtime::Testbed::open_node(config_.testbed, first_node_id);
  spdlog::info("the radio of device {} is ready; joining {}", first_node_id,
               config_.transport ? config_.transport->address : "the in-band backhaul");
  std::vector<std::future<void>> futures;
  futures.reserve(config_.devices.size());
  for (std::size_t index = 0; index < config_.devices.size(); ++index) {
    try {
      futures.push_back(std::async(std::launch::async,
                                   [&, index] { run_device(testbed, index, run_directory); }));
    } catch (...) {
      stop_.request_stop();  // The first device's future waits in its destructor
      throw;
    }
  }
  for (const auto& future : futures) future.wait();
  run_directory.append_radio_status(1, testbed.get_radio_statuses());
  for (auto& future : futures) future.get();
}

void DeviceHost::run_device(const runtime::Testbed& testbed, std::size_t channel_index,
                            records::RunDirectory& run_directory) try {
  const DeviceConfig& device = config_.devices[channel_index];
  DeviceRoundRecorder recorder(
      device.device_id, compute_gradient_,
      [&](const DeviceRoundRecord& record) { append_record(run_directory, device, record); });
  run_with_threads(config_.thread_count, [&] {
    if (config_.transport)
      return run_out_of_band(testbed, channel_index, *config_.transport, recorder);
    run_in_band(testbed, channel_index, recorder);
  });
} catch (const Interrupted&) {
  return;  // A stop request has cancelled the gradient computation
} catch (...) {
  stop_.request_stop();
  throw;
}

void DeviceHost::run_out_of_band(const runtime::Testbed& testbed, std::size_t channel_index,
                                 const TransportConfig& transport_config,
                                 DeviceRoundRecorder& recorder) const {
  const DeviceConfig& device = config_.devices[channel_index];
  const protocol::ProtocolSettings settings = testbed.make_protocol_settings(config_.model_size);
  const auto transport = open_transport(transport_config);
  JoinRequest join_request{device.device_id, device.parameters};
  join_request.parameters.frequency_hz = testbed.get_radio_statuses().front().frequency_hz;
  BackhaulClient client(config_.backhaul, std::move(join_request), settings,
                        *testbed.get_radios()[channel_index], *transport,
                        {std::bind_front(&DeviceRoundRecorder::compute_gradient, &recorder),
                         std::bind_front(&DeviceRoundRecorder::set_tx_stats, &recorder)});
  runtime::run_device_loop(client, settings.is_realtime, [this] { return should_stop(); });
  recorder.flush_record();
}

void DeviceHost::run_in_band(const runtime::Testbed& testbed, std::size_t channel_index,
                             DeviceRoundRecorder& recorder) const {
  const DeviceConfig& device = config_.devices[channel_index];
  const protocol::ProtocolSettings settings = testbed.make_protocol_settings(config_.model_size);
  auto last_frame_time = HostClock::now();
  const auto compute_gradient = [&](const protocol::ModelMessage& model, Buffer<float>& gradient) {
    const bool is_finite = recorder.compute_gradient(model, gradient);
    last_frame_time = HostClock::now();  // The device does not receive while it computes
    return is_finite;
  };
  // The statistics are empty while the next model arrives, and must not replace the last round's.
  const auto report_stats = [&](const protocol::DeviceTxStats& tx_stats) {
    if (tx_stats.gain > 0) recorder.set_tx_stats(tx_stats);
  };
  protocol::InBandBackhaulClient client(settings, device.cell, device.device_id,
                                        *testbed.get_radios()[channel_index],
                                        {compute_gradient, report_stats});

  std::uint64_t frame_count = 0;
  bool has_timed_out = false;
  runtime::run_device_loop(client, settings.is_realtime, [&] {
    if (client.get_frame_count() > frame_count) {
      if (frame_count == 0)
        spdlog::info("device {} is synchronised to the server", device.device_id.get_number());
      frame_count = client.get_frame_count();
      last_frame_time = HostClock::now();
    }
    has_timed_out = get_seconds_since(last_frame_time) > config_.backhaul.wait_s;
    return has_timed_out || should_stop();
  });
  recorder.flush_record();
  if (!has_timed_out) return;
  throw RunError(fmt::format(
      "device {} has received no frame for backhaul.wait_s = {} s. Check its radio, and that "
      "radio.frequency_hz, phy.sample_rate, phy.floor_db and clock.ppm match the server's",
      device.device_id.get_number(), config_.backhaul.wait_s));
}

bool DeviceHost::should_stop() const { return stop_.stop_requested() || is_stop_requested(); }

void DeviceHost::append_record(records::RunDirectory& run_directory, const DeviceConfig& device,
                               const DeviceRoundRecord& record) {
  const std::scoped_lock lock(record_mutex_);
  if (!std::isfinite(record.gradient_norm)) {
    spdlog::warn("the gradient of device {} in round {} is not finite, and was not sent",
                 record.device_id.get_number(), record.round);
  }
  if (record.device_id == config_.devices.front().device_id) ++round_count_;
  run_directory.append(
      records::kSentFileName, "trial,round,device,gradient_norm,energy_j,signalling_j\n",
      fmt::format("{},{},{},{},{},{}\n", record.trial, record.round, record.device_id.get_number(),
                  record.gradient_norm, record.tx_stats.payload_energy * device.joules_per_tick,
                  record.tx_stats.signalling_energy * device.joules_per_tick));
}

}  // namespace airsum::distributed
