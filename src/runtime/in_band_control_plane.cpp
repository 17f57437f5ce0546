#include <cmath>
#include <deque>
#include <mutex>

#include "core/vectors.hpp"
#include "protocol/in_band/backhaul_client.hpp"
#include "protocol/in_band/backhaul_server.hpp"
#include "runtime/control_plane.hpp"

namespace airsum::runtime {
namespace {

class InBandControlPlane final : public ControlPlane {
 public:
  InBandControlPlane(const ControlPlaneContext& context, const protocol::InBandConfig& config)
      : convert_tick_(context.convert_tick),
        compute_gradient_(context.compute_gradient),
        backhaul_(context.settings, config, context.simulator) {
    for (const DeviceId device_id : make_device_ids(config.cell.device_count)) {
      clients_.emplace_back(context.settings, config.cell, device_id,
                            *context.radios[device_id.get_number()], make_callbacks(device_id));
    }
  }

  protocol::ServerBackhaul& get_server_backhaul() override { return backhaul_; }
  protocol::DeviceEndpoint& get_endpoint(DeviceId device_id) override {
    return clients_.at(device_id.get_index());
  }
  protocol::Device& get_device(DeviceId device_id) override {
    return clients_.at(device_id.get_index()).get_device();
  }
  [[nodiscard]] Tick get_next_event_tick(DeviceId device_id) const override {
    return convert_tick_(device_id.get_number(), 0,
                         clients_[device_id.get_index()].get_next_event_tick());
  }

  bool broadcast_model(int trial, int round, std::span<const float> model) override {
    {
      const std::scoped_lock lock(tx_stats_mutex_);
      tx_stats_.clear();
    }
    return backhaul_.broadcast_model(trial, round, model);
  }

  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override {
    return backhaul_.find_non_finite_devices();
  }

  protocol::RoundResult aggregate_gradients(protocol::Server& server, int round,
                                            Buffer<float>& mean) override {
    protocol::RoundResult result = server.aggregate_gradients(round, mean);
    if (result.is_usable || !backhaul_.get_ready_devices().empty()) return result;
    if (const auto device_id = backhaul_.find_unready_device())
      result.failures.push_back(
          {device_id->get_number(), protocol::FailureCause::device_not_joined});
    return result;
  }

  /// A client may already be receiving the next model, so it keeps its spare buffer.
  void reclaim_buffer(DeviceId /*device_id*/, Buffer<float>& /*buffer*/) override {}

  [[nodiscard]] std::map<DeviceId, protocol::DeviceTxStats> get_tx_stats() const override {
    const std::scoped_lock lock(tx_stats_mutex_);
    return tx_stats_;
  }

  [[nodiscard]] Tick get_broadcast_ticks() const override {
    return backhaul_.get_broadcast_ticks();
  }

  void serialize_state(Archive& archive, protocol::Server& server) override {
    archive(backhaul_, server);
    for (protocol::InBandBackhaulClient& client : clients_) archive(client);
  }

 private:
  protocol::DeviceCallbacks make_callbacks(DeviceId device_id) {
    return {[this, device_id](const protocol::ModelMessage& model, Buffer<float>& gradient) {
              compute_gradient_(device_id, model.trial, model.round, model.values, gradient);
              return std::isfinite(compute_squared_norm(gradient));
            },
            [this, device_id](const protocol::DeviceTxStats& stats) {
              const std::scoped_lock lock(tx_stats_mutex_);
              tx_stats_[device_id] = stats;
            }};
  }

  TickConverter convert_tick_;
  GradientCallback compute_gradient_;
  mutable std::mutex tx_stats_mutex_;
  std::map<DeviceId, protocol::DeviceTxStats> tx_stats_;
  protocol::InBandBackhaulServer backhaul_;
  std::deque<protocol::InBandBackhaulClient> clients_;
};

}  // namespace

std::unique_ptr<ControlPlane> make_in_band_control_plane(const ControlPlaneContext& context,
                                                         const protocol::InBandConfig& config) {
  return std::make_unique<InBandControlPlane>(context, config);
}

}  // namespace airsum::runtime
