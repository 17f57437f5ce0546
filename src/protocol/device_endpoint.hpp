#pragma once

#include <functional>

#include "protocol/messages.hpp"
#include "protocol/tx_stats.hpp"

namespace airsum::protocol {

/// The application's side of a device whose backhaul delivers the model.
struct DeviceCallbacks {
  /// Computes the gradient of a completely received model. Returns false if it is not finite.
  std::function<bool(const ModelMessage&, Buffer<float>& gradient)> compute_gradient;
  /// Receives the transmit statistics of the current model so far.
  std::function<void(const DeviceTxStats&)> report_stats;
};

/// A Device together with its end of a backhaul.
class DeviceEndpoint {
 public:
  DeviceEndpoint() = default;
  DeviceEndpoint(const DeviceEndpoint&) = delete;
  DeviceEndpoint& operator=(const DeviceEndpoint&) = delete;
  virtual ~DeviceEndpoint() = default;

  /// Waits for at most one capture or message, and processes it.
  virtual void run_step() = 0;
  /// Whether the server has ended the run.
  [[nodiscard]] virtual bool is_shut_down() const = 0;
  /// Ends any wait without a timeout, at both ends of the backhaul. Thread-safe.
  virtual void close() {}
};

}  // namespace airsum::protocol
