#pragma once

// Messages by which one host operates the radios of other hosts, for a calibration or a monitor.
// docs/backhaul.md gives the byte layout.

#include "config/toml.hpp"
#include "core/buffer.hpp"
#include "hw/radio_session.hpp"

namespace airsum::distributed {

inline constexpr std::size_t kMaxRemoteSampleCount = 1 << 17;

/// A device's host repeats this until it receives a message.
struct RadioOffer {
  config::SettingValues settings;
  std::vector<hw::RadioStatus> statuses;  ///< One per node; only some fields are sent
};

/// The state of a radio after a call.
struct RadioResponse {
  Tick time_ticks = 0;
  double rx_gain_db = 0;
  hw::FaultEvent fault{};
  Buffer<float> samples{};  ///< Interleaved
};

using RadioHostMessage = std::variant<RadioOffer, RadioResponse>;

enum class RadioOperation : std::uint8_t {
  get_state,
  wait,
  send,
  finish_bursts,
  capture,
  set_gain
};

/// One call of hw::Radio. Each but `send` gets a response.
struct RadioRequest {
  int node_id = 0;
  RadioOperation operation = RadioOperation::get_state;
  Tick tick = 0;
  std::uint32_t capture_count = 0;
  double rx_gain_db = 0;
  bool is_continued = false;
  Buffer<float> samples{};  ///< Interleaved
};

struct RadioAccept {};

struct RadioReject {
  std::string reason;
};

/// Ends the session.
struct RadioRelease {
  std::string result;  ///< The content of the calibration file, if there is one
};

using RadioControllerMessage = std::variant<RadioRequest, RadioAccept, RadioReject, RadioRelease>;

std::string encode_radio_message(RadioHostMessage message);
std::string encode_radio_message(RadioControllerMessage message);

/// These throw FormatError.
RadioHostMessage decode_radio_host_message(std::string_view bytes);
RadioControllerMessage decode_radio_controller_message(std::string_view bytes);

}  // namespace airsum::distributed
