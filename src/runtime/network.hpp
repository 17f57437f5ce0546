#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "core/binary_archive.hpp"
#include "core/device_id.hpp"
#include "core/warning.hpp"
#include "hw/radio_session.hpp"
#include "protocol/server.hpp"
#include "protocol/tx_stats.hpp"

namespace airsum::runtime {

/// Computes a device's gradient of the model that it has received. Called on any thread. It may
/// swap another buffer into `gradient`, which holds a spare buffer of any size on entry.
using GradientCallback = std::function<void(DeviceId, int trial, int round,
                                            std::span<const float> model, Buffer<float>& gradient)>;

/// The server of one trial and the devices that it reaches over radios. A round is
/// broadcast_model(), then aggregate_gradients() if all gradients are finite.
class Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  virtual protocol::Server& get_server() = 0;

  /// Delivers the model and blocks until the devices hold their gradients. Returns false if the
  /// user requested a stop.
  virtual bool broadcast_model(int trial, int round, std::span<const float> model) = 0;
  /// Returns the devices that reported NaN or infinity in their gradient of the current model.
  [[nodiscard]] virtual std::vector<DeviceId> find_non_finite_devices() const = 0;
  /// Writes `mean` only if the result is usable.
  virtual protocol::RoundResult aggregate_gradients(int round, Buffer<float>& mean) = 0;

  /// After aggregate_gradients(), swaps a buffer that the device no longer uses into `buffer`, if
  /// the network holds one.
  virtual void reclaim_buffer(DeviceId /*device_id*/, Buffer<float>& /*buffer*/) {}

  /// Returns the current round's statistics of the devices for which they are available.
  [[nodiscard]] virtual std::map<DeviceId, protocol::DeviceTxStats> get_tx_stats() const = 0;
  /// Returns the air time of the last model broadcast; 0 on an out-of-band backhaul.
  [[nodiscard]] virtual Tick get_broadcast_ticks() const = 0;
  /// Returns the gradient that a remote sender has uploaded for backhaul.measure, or an empty span.
  [[nodiscard]] virtual std::span<const float> get_measured_gradient(DeviceId /*device_id*/) const {
    return {};
  }
  [[nodiscard]] virtual std::vector<hw::RadioStatus> get_radio_statuses() const = 0;
  [[nodiscard]] virtual std::vector<Warning> get_warnings() const { return {}; }

  /// Saves or restores the state with which a resumed simulation continues identically.
  virtual void serialize_state(Archive& /*archive*/) {}
};

}  // namespace airsum::runtime
