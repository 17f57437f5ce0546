#pragma once

#include "core/host_clock.hpp"
#include "distributed/backhaul_config.hpp"
#include "distributed/messages.hpp"
#include "distributed/transport.hpp"
#include "protocol/device.hpp"
#include "protocol/device_endpoint.hpp"

namespace airsum::distributed {

/// Device end of the backhaul between processes. It joins the server, rejoins after a
/// disconnection, and computes a gradient for each model.
class BackhaulClient final : public protocol::DeviceEndpoint, private protocol::DeviceBackhaul {
 public:
  /// `callbacks.report_stats` is called after each step of the device.
  BackhaulClient(BackhaulConfig config, JoinRequest join_request,
                 const protocol::ProtocolSettings& settings, hw::Radio& radio,
                 MessageTransport& transport, protocol::DeviceCallbacks callbacks);

  /// Throws InputError if the server rejects the device, and RunError on a server timeout or a
  /// radio failure.
  void run_step() override;
  [[nodiscard]] bool is_shut_down() const override { return is_shut_down_; }

 private:
  std::optional<protocol::Command> receive_command() override;
  void send_report(const protocol::AttemptReport& report) override;

  std::optional<ServerMessage> receive_message();
  void maintain_connection();
  void handle_model(const ModelMessage& model);
  void run_device_step();

  BackhaulConfig config_;
  JoinRequest join_request_;
  bool is_realtime_;
  protocol::DeviceCallbacks callbacks_;
  MessageTransport& transport_;
  protocol::Device device_;
  Buffer<float> gradient_;
  std::optional<protocol::Command> command_;
  bool is_shut_down_ = false;

  HostClock::time_point last_message_time_ = HostClock::now();  ///< Or the start of the connection
  HostClock::time_point last_join_time_;  ///< Or of the last message, if that is later
  HostClock::time_point last_connected_time_ = HostClock::now();
  bool has_connected_ = false;  ///< Whether a handshake has ever succeeded
  std::optional<HostClock::time_point> auth_failure_time_;
  std::string rejection_message_;  ///< Reason for a temporary rejection
  int radio_failure_count_ = 0;
};

}  // namespace airsum::distributed
