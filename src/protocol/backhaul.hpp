#pragma once

#include <optional>
#include <vector>

#include "core/device_id.hpp"
#include "protocol/messages.hpp"

namespace airsum::protocol {

struct AddressedCommand {
  DeviceId device_id;
  Command command;
};

class ServerBackhaul {
 public:
  virtual ~ServerBackhaul() = default;

  /// Returns the devices that hold a gradient for this round, in ascending order.
  virtual std::vector<DeviceId> get_ready_devices() = 0;
  /// Called between a failed attempt and the next one.
  virtual void prepare_retry() {}
  /// An in-band backhaul allocates downlink time for commands of this size, starting no earlier
  /// than the given tick, and returns the tick by which they are received. Other backhauls return
  /// nullopt.
  virtual std::optional<Tick> schedule_commands(std::span<const AddressedCommand> /*commands*/,
                                                Tick /*earliest*/) {
    return std::nullopt;
  }
  virtual void send_commands(std::span<const AddressedCommand> commands) = 0;
  /// Blocks until the device's report of attempt `id` arrives. Returns nullopt on timeout.
  virtual std::optional<AttemptReport> receive_report(DeviceId device_id, AttemptId id) = 0;
};

/// A backhaul that also distributes the model to remote devices.
class ModelBackhaul : public ServerBackhaul {
 public:
  /// Sends the model and blocks until the devices hold their gradients. Before the first round it
  /// also waits for all devices to join. Returns false if the user requested a stop.
  virtual bool broadcast_model(int trial, int round, std::span<const float> model) = 0;
  /// Returns the devices whose gradient contains NaN or infinity.
  [[nodiscard]] virtual std::vector<DeviceId> find_non_finite_devices() const = 0;
};

class DeviceBackhaul {
 public:
  virtual ~DeviceBackhaul() = default;

  /// Blocks until the next command arrives. Returns nullopt on timeout.
  virtual std::optional<Command> receive_command() = 0;
  virtual void send_report(const AttemptReport& report) = 0;
};

}  // namespace airsum::protocol
