#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/warning.hpp"
#include "distributed/backhaul_config.hpp"
#include "distributed/messages.hpp"
#include "distributed/transport.hpp"
#include "protocol/backhaul.hpp"

namespace airsum::distributed {

/// Server end of the backhaul between processes. It accepts devices at any time, sends them the
/// model, and removes those that disconnect. The destructor sends them a Shutdown.
class BackhaulServer final : public protocol::ModelBackhaul {
 public:
  /// `expected_parameters` has the parameters that each device must present, by device index.
  BackhaulServer(BackhaulConfig config, std::vector<SessionParameters> expected_parameters,
                 MessageTransport& transport);
  BackhaulServer(const BackhaulServer&) = delete;
  BackhaulServer& operator=(const BackhaulServer&) = delete;
  ~BackhaulServer() override;

  bool broadcast_model(int trial, int round, std::span<const float> model) override;
  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override;

  std::vector<DeviceId> get_ready_devices() override;
  void send_commands(std::span<const protocol::AddressedCommand> commands) override;
  std::optional<protocol::AttemptReport> receive_report(DeviceId device_id,
                                                        protocol::AttemptId id) override;

  /// Returns one warning for each distinct reason for rejecting a peer.
  [[nodiscard]] std::vector<Warning> get_warnings() const;

  /// The current round's statistics. Empty unless `config.is_measuring`.
  [[nodiscard]] const std::map<DeviceId, protocol::DeviceTxStats>& get_tx_stats() const {
    return tx_stats_;
  }
  /// The gradient of a device that was ready for the current model. Empty unless
  /// `config.is_measuring`.
  [[nodiscard]] std::span<const float> get_measured_gradient(DeviceId device_id) const {
    return gradient_messages_.at(device_id).gradient;
  }

 private:
  struct DeviceSession {
    std::string peer_id;
    bool is_ready = false;
    std::optional<protocol::AttemptReport> report;
  };

  /// Handles messages until `is_done()`. Returns false after `timeout_s`.
  bool process_messages_until(double timeout_s, const std::function<bool()>& is_done);
  void handle_message(const MessageTransport::ReceivedMessage& received);
  void handle_device_message(DeviceId device_id, ClientMessage& message);
  void handle_gradient_ready(DeviceId device_id, GradientReady& ready);
  void accept_device(const std::string& peer_id, const JoinRequest& request);
  [[nodiscard]] std::optional<std::string> validate_join(const JoinRequest& request) const;
  void reject_peer(const std::string& peer_id, const std::string& peer_name,
                   const JoinReject& rejection);
  void log_warning_once(const std::string& text);
  /// Returns false, and removes the device, if it is unreachable.
  bool send_to_device(DeviceId device_id, std::string_view bytes);
  void remove_device(DeviceId device_id, std::string_view reason);

  BackhaulConfig config_;
  std::vector<SessionParameters> expected_parameters_;
  std::vector<DeviceId> device_ids_;
  MessageTransport& transport_;
  std::map<DeviceId, DeviceSession> sessions_;
  /// Each device's response to the current model, kept even if the device has since disconnected.
  std::map<DeviceId, GradientReady> gradient_messages_;
  std::map<DeviceId, protocol::DeviceTxStats> tx_stats_;
  std::uint64_t sequence_number_ = 0;
  std::size_t model_size_ = 0;
  std::string encoded_model_;  ///< Empty once responses are no longer accepted
  std::set<std::string> warnings_;
  ChecksumMap checksums_;  ///< From the first device, for data that the server lacks
};

}  // namespace airsum::distributed
