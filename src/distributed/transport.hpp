#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace airsum::distributed {

/// The two Curve25519 secret keys of a testbed.
struct TransportKeys {
  using Secret = std::array<std::uint8_t, 32>;

  Secret server{};
  Secret devices{};
};

struct TransportConfig {
  std::string address;
  bool is_server;
  std::optional<TransportKeys> keys;
  std::size_t max_receive_bytes;  ///< A longer message arrives empty, or disconnects its sender
  std::size_t max_send_bytes;     ///< Sizes the send queue
  double timeout_s;               ///< A peer that is inactive for this long is disconnected
  bool is_realtime;
};

/// Message socket between a server and its devices. Not thread-safe.
class MessageTransport {
 public:
  struct ReceivedMessage {
    std::string peer_id;  ///< Identifies the connection at the server; empty at a device
    std::string bytes;
  };

  enum class ConnectionState : std::uint8_t { disconnected, connected, auth_failed };

  virtual ~MessageTransport() = default;

  /// Does not block. At the server, returns false if the peer has disconnected. A device queues the
  /// message until it is connected.
  virtual bool send(const std::string& peer_id, std::string_view bytes) = 0;
  virtual std::optional<ReceivedMessage> receive(double timeout_s) = 0;
  /// At a device, returns the state of its connection. At the server, returns `auth_failed` once
  /// after a handshake with a wrong key.
  virtual ConnectionState poll_connection_state() = 0;
};

/// Opens a ZeroMQ transport. With `config.keys`, both ends authenticate and all traffic is
/// encrypted.
std::unique_ptr<MessageTransport> open_transport(const TransportConfig& config);

}  // namespace airsum::distributed
