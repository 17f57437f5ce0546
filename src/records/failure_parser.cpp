#include "records/failure_parser.hpp"

#include <array>
#include <charconv>

namespace airsum::records {
namespace {

struct StoredMessage {
  std::string_view message;
  std::string_view code;
};

/// The migration table. When a message in the protocol's failure table changes, add its previous
/// text here. Never change or remove a row: users' files contain these texts.
constexpr auto kStoredMessages = std::to_array<StoredMessage>({
    {"had no fault", "none"},
    {"sent a burst late", "late_burst"},
    {"ran out of samples within a burst", "underflow"},
    {"lost samples of a capture", "overflow"},
    {"got no answer from its radio", "radio_timeout"},
    {"did not report on its bursts", "report_timeout"},
    {"did not hear the beacon", "missed_beacon"},
    {"is too weak at the server for the pilots", "low_snr"},
    {"is too weak at the server for the longest pilots", "low_snr"},
    {"had its receiver saturated", "saturated"},
    {"could not read the timer slots", "timer_detection_failed"},
    {"missed the grant", "missed_grant"},
    {"would have exceeded peak power because the server missed its timer", "clipped"},
    {"would have exceeded peak power", "clipped"},
    {"failed the round check: its known values arrived with the wrong gain or timing",
     "check_failed"},
    {"failed the round check: its phase turned after the sounding (a carrier offset or a phase "
     "jump or a fast channel)",
     "phase_error"},
    {"lost a packet between its host and its radio", "lost_packet"},
    {"had its radio refuse a stream command as late", "late_command"},
    {"saw its radio's time jump", "time_jump"},
    {"lost the lock to its frequency reference", "reference_unlocked"},
    {"got a broken stream from its radio", "stream_error"},
    {"had an error in its radio's driver (see radios.csv)", "driver_error"},
    {"did not find the server's clock (it is too weak or further off than clock.ppm)",
     "sync_failed"},
    {"had no ratio of uplink to downlink for its present gain", "reciprocity_uncalibrated"},
    {"did not decode the server's announcement or feedback", "command_decode_failed"},
    {"did not take the model over the air (it is off or weaker than phy.floor_db)",
     "device_not_joined"},
    {"did not get its gain and norm through to the server", "metric_decode_failed"},
    {"did not get every block of its gradient through", "blocks_lost"},
    {"found no device that can reach adaptive.min_rate_bps", "min_rate_unreachable"},
    {"heard a burst of interference", "interference"},
    {"heard a burst of interference during the payload", "interference"},
    {"granted a level far below what every device could reach (a false or late timer)",
     "false_timer_detection"},
});

/// Removes the node name and the following space from `text`, and returns the node id.
std::optional<int> consume_node_name(std::string_view& text) {
  int node_id = 0;
  if (const std::string_view prefix = "device "; text.starts_with(prefix))
    std::from_chars(text.begin() + prefix.size(), text.end(), node_id);
  const std::string name = hw::format_node_name(node_id) + ' ';
  if (node_id < 0 || !text.starts_with(name)) return std::nullopt;
  text.remove_prefix(name.size());
  return node_id;
}

std::optional<protocol::FailureCause> find_cause_by_message(std::string_view message) {
  for (const protocol::FailureInfo& info : protocol::get_failure_table()) {
    if (info.message == message) return info.cause;
  }
  for (const StoredMessage& stored : kStoredMessages) {
    if (stored.message == message) return protocol::find_failure_cause(stored.code);
  }
  return std::nullopt;
}

}  // namespace

std::optional<protocol::AttemptFailure> parse_failure(std::string_view description) {
  const std::optional node_id = consume_node_name(description);
  const std::optional cause = find_cause_by_message(description);
  if (!node_id || !cause) return std::nullopt;
  return protocol::AttemptFailure{*node_id, *cause};
}

}  // namespace airsum::records
