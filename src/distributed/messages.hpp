#pragma once

// Messages between a server and a device in different processes. docs/backhaul.md gives the byte
// layout.

#include <map>
#include <string>

#include "core/checksum.hpp"
#include "core/device_id.hpp"
#include "distributed/message_envelope.hpp"
#include "protocol/messages.hpp"
#include "protocol/tx_stats.hpp"

namespace airsum::distributed {

/// Parameters that must match at the server and the device.
struct SessionParameters {
  std::map<std::string, std::string> settings;  ///< TOML literals by key
  std::uint64_t model_size = 0;
  std::uint64_t sample_count = 0;  ///< In the device's partition of the data
  double frequency_hz = 0;         ///< As read back from the radio
  ChecksumMap checksums{};  ///< Of the data and the model file, as far as the node has read them
};

/// A device repeats this while it receives no message.
struct JoinRequest {
  DeviceId device_id;
  SessionParameters parameters;
};

/// The device has computed the gradient of the ModelMessage with `sequence_number`.
struct GradientReady {
  std::uint64_t sequence_number = 0;
  bool is_finite = true;
  Buffer<float> gradient;  ///< Empty unless backhaul.measure is true
};

struct ReportMessage {
  protocol::AttemptReport report;
  std::optional<protocol::DeviceTxStats> tx_stats;  ///< Unset unless backhaul.measure is true
};

using ClientMessage = std::variant<JoinRequest, GradientReady, ReportMessage>;

struct JoinReject {
  std::string reason;
  bool is_final = true;  ///< If false, the device may retry
};

struct ModelMessage : protocol::ModelMessage {
  std::uint64_t sequence_number = 0;  ///< Incremented for each model sent
};

/// Acknowledges a JoinRequest, and tests the connection.
struct Ping {};

/// Ends the run.
struct Shutdown {};

using ServerMessage = std::variant<JoinReject, Ping, Shutdown, ModelMessage, protocol::Command>;

std::string encode_message(ClientMessage message);
std::string encode_message(ServerMessage message);

/// These throw FormatError, also for another version of the protocol or a value out of range.
ClientMessage decode_client_message(std::string_view bytes);
ServerMessage decode_server_message(std::string_view bytes);

}  // namespace airsum::distributed
