#pragma once

#include <optional>
#include <thread>

#include "core/threading/exception_latch.hpp"
#include "runtime/control_plane.hpp"

namespace airsum::runtime {

class Testbed;

/// A server and its devices in one process. Two choices are independent: the devices run in an
/// EventSimulator or on one thread each, and the backhaul is out-of-band or in-band.
class InProcessNetwork final : public Network {
 public:
  /// `radios` is indexed by node id. They keep simulated time if `convert_tick` is set, and the
  /// backhaul is in-band if `in_band` is set. `gradient_cost` is as in NetworkConfig.
  InProcessNetwork(const protocol::ProtocolSettings& settings, std::span<hw::Radio* const> radios,
                   const TickConverter& convert_tick,
                   const std::optional<protocol::InBandConfig>& in_band,
                   GradientCallback compute_gradient, std::size_t gradient_cost = 0);
  /// Takes the radios and the tick converter from `testbed`, which the network then owns.
  InProcessNetwork(const protocol::ProtocolSettings& settings, std::unique_ptr<Testbed> testbed,
                   const std::optional<protocol::InBandConfig>& in_band,
                   GradientCallback compute_gradient, std::size_t gradient_cost = 0);
  ~InProcessNetwork() override;

  protocol::Server& get_server() override { return server_; }
  bool broadcast_model(int trial, int round, std::span<const float> model) override;
  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override;
  protocol::RoundResult aggregate_gradients(int round, Buffer<float>& mean) override;
  void reclaim_buffer(DeviceId device_id, Buffer<float>& buffer) override;
  [[nodiscard]] std::map<DeviceId, protocol::DeviceTxStats> get_tx_stats() const override;
  [[nodiscard]] Tick get_broadcast_ticks() const override;
  [[nodiscard]] std::vector<hw::RadioStatus> get_radio_statuses() const override;
  void serialize_state(Archive& archive) override;

  /// Draws the testbed's fading for `round`. Needed only for a round that calls the server
  /// directly.
  void redraw_fading(int round);
  /// Valid between attempts. With an in-band backhaul, valid only on simulated time.
  protocol::Device& get_device(DeviceId device_id);

 private:
  /// Returns settings under which the server also rethrows a device thread's exception.
  [[nodiscard]] protocol::ProtocolSettings add_failure_check(
      protocol::ProtocolSettings settings) const;
  void start_device(DeviceId device_id, bool is_realtime);

  std::unique_ptr<Testbed> testbed_;  ///< Null if the caller owns the radios
  bool is_simulated_;
  bool is_in_band_;
  ExceptionLatch device_failure_;
  EventSimulator simulator_;  ///< Has no tasks in real time
  std::unique_ptr<ControlPlane> control_plane_;
  protocol::Server server_;
  std::vector<std::jthread> device_threads_;  ///< Last, so that they are joined first
};

}  // namespace airsum::runtime
