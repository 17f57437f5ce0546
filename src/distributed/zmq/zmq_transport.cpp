// The server has a ROUTER socket, and each device a DEALER.

#include "distributed/transport.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <span>
#include <thread>
#include <zmq_addon.hpp>

#include "core/error.hpp"
#include "core/host_clock.hpp"
#include "core/module.hpp"
#include "core/threading/thread_priority.hpp"
#include "distributed/zmq/reassembler.hpp"

namespace airsum::distributed {
namespace {

namespace option = zmq::sockopt;

/// ZeroMQ restarts its heartbeat timer only after a complete message, so a longer message is sent
/// in chunks of this size.
constexpr std::size_t kChunkBytes = 32'768;

int to_milliseconds(double seconds) { return static_cast<int>(std::ceil(1e3 * seconds)); }

std::string encode_z85(std::span<const std::uint8_t> key) {
  std::array<char, 41> text{};
  zmq_z85_encode(text.data(), key.data(), key.size());
  return text.data();
}

std::string derive_public_key(const TransportKeys::Secret& secret) {
  std::array<char, 41> text{};
  if (zmq_curve_public(text.data(), encode_z85(secret).c_str()) != 0) throw zmq::error_t();
  return text.data();
}

/// Handles ZeroMQ authentication requests (ZAP, RFC 27) until the context shuts down. Without it,
/// CURVE would encrypt but accept any client.
void run_zap_handler(zmq::socket_t socket, const std::string& authorized_key) try {
  for (zmq::multipart_t request;;) {
    try {
      request.recv(socket);
    } catch (const zmq::error_t& error) {
      if (error.num() == EINTR) continue;
      throw;
    }
    const bool is_authorized =
        request.size() == 7 && request[6].size() == sizeof(TransportKeys::Secret) &&
        encode_z85({request[6].data<std::uint8_t>(), request[6].size()}) == authorized_key;
    zmq::multipart_t reply;
    for (const std::string& part : {std::string("1.0"),
                                    request[1].to_string(),
                                    std::string(is_authorized ? "200" : "400"),
                                    {},
                                    {},
                                    {}}) {
      reply.addstr(part);
    }
    reply.send(socket);
  }
} catch (const zmq::error_t& /*shut_down*/) {
  return;
}

zmq::context_t make_context(bool is_realtime) {
  zmq::context_t context;
  // CSI feedback passes through ZeroMQ's I/O thread between a capture and the burst that depends on
  // it.
  if (ScopedThreadPriority(is_realtime, ThreadPriority::processing).is_granted()) {
    context.set(zmq::ctxopt::thread_sched_policy, SCHED_FIFO);
    context.set(zmq::ctxopt::thread_priority, static_cast<int>(ThreadPriority::processing));
  }
  return context;
}

class ZmqTransport final : public MessageTransport {
 public:
  explicit ZmqTransport(const TransportConfig& config)
      : is_server_(config.is_server),
        reassembler_(config.max_receive_bytes),
        context_(make_context(config.is_realtime)),
        socket_(context_, is_server_ ? zmq::socket_type::router : zmq::socket_type::dealer),
        events_(context_, zmq::socket_type::pair) {
    socket_.set(option::linger, 500);
    socket_.set(option::ipv6, config.address.contains('['));
    socket_.set(option::maxmsgsize, static_cast<std::int64_t>(2 * kChunkBytes));
    // ZeroMQ stops reading a connection whose queue is full, heartbeats included. A device does not
    // read while it computes, so its queue has no limit.
    socket_.set(option::rcvhwm, is_server_ ? 256 : 0);
    socket_.set(option::sndhwm, static_cast<int>(1000 + 4 * (config.max_send_bytes / kChunkBytes)));
    socket_.set(option::heartbeat_ivl, to_milliseconds(config.timeout_s / 4));
    socket_.set(option::heartbeat_timeout, to_milliseconds(config.timeout_s));
    zmq_socket_monitor(socket_.handle(), kEventsAddress,
                       is_server_ ? kHandshakeFailureEvents
                                  : kHandshakeFailureEvents | ZMQ_EVENT_HANDSHAKE_SUCCEEDED |
                                        ZMQ_EVENT_DISCONNECTED);
    // With a limit, the I/O thread would block when the event queue is full.
    events_.set(option::rcvhwm, 0);
    events_.connect(kEventsAddress);
    if (is_server_) {
      bind(config);
    } else {
      connect(config);
    }
  }

  ZmqTransport(const ZmqTransport&) = delete;
  ZmqTransport& operator=(const ZmqTransport&) = delete;
  ~ZmqTransport() override { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

  bool send(const std::string& peer_id, std::string_view bytes) override try {
    const auto send_part = [&](zmq::const_buffer part, zmq::send_flags flags) {
      return socket_.send(part, flags | zmq::send_flags::dontwait).has_value();
    };
    ChunkHeader header{0, bytes.size()};
    do {
      const bool is_sent =
          (!is_server_ || send_part(zmq::buffer(peer_id), zmq::send_flags::sndmore)) &&
          (bytes.size() <= kChunkBytes ||
           send_part({&header, sizeof header}, zmq::send_flags::sndmore)) &&
          send_part(zmq::buffer(bytes.substr(header.offset, kChunkBytes)), zmq::send_flags::none);
      if (!is_sent) return false;
      header.offset += kChunkBytes;
    } while (header.offset < bytes.size());
    return true;
  } catch (const zmq::error_t& /*unreachable*/) {
    return false;
  }

  std::optional<ReceivedMessage> receive(double timeout_s) override try {
    const auto start = HostClock::now();
    do {
      socket_.set(option::rcvtimeo,
                  to_milliseconds(std::max(timeout_s - get_seconds_since(start), 0.0)));
      zmq::multipart_t parts;
      if (!parts.recv(socket_)) break;
      std::string peer_id = is_server_ ? parts.popstr() : "";
      if (auto bytes = assemble_message(peer_id, parts))
        return ReceivedMessage{std::move(peer_id), std::move(*bytes)};
    } while (get_seconds_since(start) < timeout_s);
    return std::nullopt;
  } catch (const zmq::error_t& error) {
    if (error.num() == EINTR) return std::nullopt;
    throw RunError(fmt::format("the backhaul failed: {}", error.what()));
  }

  ConnectionState poll_connection_state() override {
    if (is_server_) state_ = ConnectionState::connected;
    for (zmq::multipart_t parts; parts.recv(events_, ZMQ_DONTWAIT);) {
      std::uint16_t event = 0;
      std::memcpy(&event, parts[0].data(), sizeof event);
      if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
        state_ = ConnectionState::connected;
      } else if (event != ZMQ_EVENT_DISCONNECTED) {
        state_ = ConnectionState::auth_failed;
      } else if (state_ == ConnectionState::connected) {
        state_ = ConnectionState::disconnected;
      }
    }
    return state_;
  }

 private:
  static constexpr const char* kEventsAddress = "inproc://events";
  static constexpr int kHandshakeFailureEvents = ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                                                 ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                                                 ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;

  /// Stops the ZAP thread. Declared before the sockets, so that they first flush their queues.
  struct ZapHandler {
    zmq::context_t* context = nullptr;
    std::jthread thread;

    ~ZapHandler() {
      if (context != nullptr) context->shutdown();
    }
  };

  /// Returns nullopt until the last chunk, and an empty message if `parts` is malformed.
  std::optional<std::string> assemble_message(const std::string& peer_id, zmq::multipart_t& parts) {
    if (parts.size() == 1) return parts.popstr();
    ChunkHeader header{};
    if (parts.size() != 2 || parts[0].size() != sizeof header) return std::string();
    std::memcpy(&header, parts[0].data(), sizeof header);
    return reassembler_.add_chunk(peer_id, header, parts[1].to_string_view());
  }

  void bind(const TransportConfig& config) {
    socket_.set(option::router_mandatory, true);
    if (config.keys) {
      zmq::socket_t zap_socket(context_, zmq::socket_type::rep);
      zap_socket.bind("inproc://zeromq.zap.01");
      zap_handler_.context = &context_;
      zap_handler_.thread = std::jthread(run_zap_handler, std::move(zap_socket),
                                         derive_public_key(config.keys->devices));
      socket_.set(option::curve_server, true);
      socket_.set(option::curve_secretkey, encode_z85(config.keys->server));
    }
    socket_.bind(config.address);
  }

  void connect(const TransportConfig& config) {
    // ZMQ_IMMEDIATE stays off: at a disconnection it discards unread messages, such as the final
    // Shutdown.
    if (config.keys) {
      socket_.set(option::curve_serverkey, derive_public_key(config.keys->server));
      socket_.set(option::curve_publickey, derive_public_key(config.keys->devices));
      socket_.set(option::curve_secretkey, encode_z85(config.keys->devices));
    }
    socket_.connect(config.address);
  }

  bool is_server_;
  Reassembler reassembler_;
  zmq::context_t context_;
  ZapHandler zap_handler_;
  zmq::socket_t socket_;
  zmq::socket_t events_;
  ConnectionState state_ = ConnectionState::disconnected;
};

}  // namespace

AIRSUM_MODULE_ENTRY MessageTransport* airsum_open_transport(const TransportConfig& config) {
  try {
    return new ZmqTransport(config);
  } catch (const zmq::error_t& error) {
    throw RunError(fmt::format("cannot {} backhaul.address {}: {}",
                               config.is_server ? "listen on" : "connect to", config.address,
                               error.what()));
  }
}

}  // namespace airsum::distributed
