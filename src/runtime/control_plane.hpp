#pragma once

#include <memory>

#include "protocol/device.hpp"
#include "protocol/device_endpoint.hpp"
#include "protocol/in_band/config.hpp"
#include "runtime/event_simulator.hpp"
#include "runtime/network.hpp"
#include "runtime/tick_converter.hpp"

namespace airsum::runtime {

/// Both ends of a backhaul within one process, and the devices that it controls. The methods that
/// Network also has are documented there.
class ControlPlane {
 public:
  ControlPlane() = default;
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  virtual ~ControlPlane() = default;

  virtual protocol::ServerBackhaul& get_server_backhaul() = 0;
  virtual protocol::DeviceEndpoint& get_endpoint(DeviceId device_id) = 0;
  virtual protocol::Device& get_device(DeviceId device_id) = 0;
  /// On simulated time, returns the server's tick at which the endpoint's next step can run.
  [[nodiscard]] virtual Tick get_next_event_tick(DeviceId device_id) const = 0;

  virtual bool broadcast_model(int trial, int round, std::span<const float> model) = 0;
  [[nodiscard]] virtual std::vector<DeviceId> find_non_finite_devices() const = 0;
  virtual protocol::RoundResult aggregate_gradients(protocol::Server& server, int round,
                                                    Buffer<float>& mean) = 0;
  virtual void reclaim_buffer(DeviceId device_id, Buffer<float>& buffer) = 0;
  [[nodiscard]] virtual std::map<DeviceId, protocol::DeviceTxStats> get_tx_stats() const = 0;
  [[nodiscard]] virtual Tick get_broadcast_ticks() const = 0;
  /// Includes `server`, whose position among the checkpoint's fields depends on the backhaul.
  virtual void serialize_state(Archive& archive, protocol::Server& server) = 0;
};

struct ControlPlaneContext {
  const protocol::ProtocolSettings& settings;
  std::span<hw::Radio* const> radios;  ///< By node id
  EventSimulator& simulator;           ///< Used in place of the server's radio
  TickConverter convert_tick;          ///< Empty in real time
  GradientCallback compute_gradient;
  std::size_t gradient_cost;  ///< Of one call of `compute_gradient`, as in parallel_for()
};

/// Commands and reports pass through queues, with zero latency on simulated time. The model is not
/// copied. The buffers that `compute_gradient` fills stay valid and unchanged until
/// aggregate_gradients(), which passes them to the devices.
std::unique_ptr<ControlPlane> make_out_of_band_control_plane(const ControlPlaneContext& context);

/// The model, commands and reports pass over the radios. Only the transmit statistics bypass them,
/// for the records.
std::unique_ptr<ControlPlane> make_in_band_control_plane(const ControlPlaneContext& context,
                                                         const protocol::InBandConfig& config);

}  // namespace airsum::runtime
