#include "distributed/backhaul_server.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "config/toml.hpp"
#include "core/binary_archive.hpp"
#include "core/error.hpp"
#include "core/host_clock.hpp"
#include "core/stop.hpp"
#include "core/text.hpp"

namespace airsum::distributed {
namespace {

/// A lost connection is detected only by sending on it.
constexpr double kMinPingIntervalS = 0.1;
/// The interval grows with the wait, because a device queues every ping while it computes.
constexpr double kPingBackoffFraction = 0.01;
constexpr std::size_t kMaxWarnings = 100;

}  // namespace

BackhaulServer::BackhaulServer(BackhaulConfig config,
                               std::vector<SessionParameters> expected_parameters,
                               MessageTransport& transport)
    : config_(std::move(config)),
      expected_parameters_(std::move(expected_parameters)),
      device_ids_(make_device_ids(expected_parameters_.size())),
      transport_(transport) {}

BackhaulServer::~BackhaulServer() {
  try {
    for (const auto& [device_id, session] : sessions_)
      transport_.send(session.peer_id, encode_message(ServerMessage(Shutdown())));
  } catch (const std::exception& error) {
    spdlog::warn("cannot send the shutdown message: {}", error.what());
  }
}

bool BackhaulServer::broadcast_model(int trial, int round, std::span<const float> model) {
  const std::ptrdiff_t required_device_count =
      sequence_number_ == 0 ? std::ssize(device_ids_) : config_.min_device_count;
  gradient_messages_.clear();
  tx_stats_.clear();
  model_size_ = model.size();
  encoded_model_ = encode_message(
      ModelMessage{{trial, round, {model.begin(), model.end()}}, ++sequence_number_});
  for (auto& [device_id, session] : sessions_) session = {session.peer_id, false, std::nullopt};
  for (const DeviceId device_id : device_ids_) send_to_device(device_id, encoded_model_);

  const auto is_ready = [](const auto& entry) { return entry.second.is_ready; };
  const auto is_complete = [&] {
    return is_stop_requested() || (std::ssize(sessions_) >= required_device_count &&
                                   std::ranges::all_of(sessions_, is_ready));
  };
  const auto has_quorum = [&] {
    return std::ranges::count_if(sessions_, is_ready) >= config_.min_device_count;
  };
  const auto is_decided = [&] { return is_stop_requested() || has_quorum(); };
  const auto is_quorum_connected = [&] {
    return std::ssize(sessions_) >= config_.min_device_count;
  };
  if (!process_messages_until(config_.wait_s, is_decided) && is_quorum_connected()) {
    // Heartbeats show that these devices are alive, and the trial cannot continue without them.
    spdlog::info("round {}: waiting for devices that are still computing", round);
    process_messages_until(std::numeric_limits<double>::infinity(),
                           [&] { return is_decided() || !is_quorum_connected(); });
  }
  if (has_quorum()) process_messages_until(config_.wait_s, is_complete);
  encoded_model_.clear();
  if (transport_.poll_connection_state() == MessageTransport::ConnectionState::auth_failed)
    log_warning_once("refused a peer with a wrong key or none");
  if (is_stop_requested()) return false;
  for (const DeviceId device_id : device_ids_) {
    if (sessions_.contains(device_id) && !sessions_.at(device_id).is_ready) {
      remove_device(
          device_id,
          fmt::format("its gradient was more than backhaul.wait_s = {} s later than the others",
                      config_.wait_s));
    }
  }
  return true;
}

std::vector<DeviceId> BackhaulServer::find_non_finite_devices() const {
  std::vector<DeviceId> device_ids;
  for (const auto& [device_id, message] : gradient_messages_) {
    if (!message.is_finite) device_ids.push_back(device_id);
  }
  return device_ids;
}

std::vector<DeviceId> BackhaulServer::get_ready_devices() {
  std::vector<DeviceId> device_ids;
  for (const auto& [device_id, session] : sessions_) {
    if (session.is_ready) device_ids.push_back(device_id);
  }
  if (std::ssize(device_ids) < config_.min_device_count) device_ids.clear();
  return device_ids;
}

void BackhaulServer::send_commands(std::span<const protocol::AddressedCommand> commands) {
  for (const auto& [device_id, command] : commands)
    send_to_device(device_id, encode_message(ServerMessage(command)));
}

std::optional<protocol::AttemptReport> BackhaulServer::receive_report(DeviceId device_id,
                                                                      protocol::AttemptId id) {
  // A device that has reconnected since the attempt began has a session but is not ready.
  const auto is_disconnected = [&] {
    return !sessions_.contains(device_id) || !sessions_.at(device_id).is_ready;
  };
  const auto has_report = [&] {
    const auto& report = sessions_.at(device_id).report;
    return report && report->id == id;
  };
  if (!process_messages_until(config_.report_timeout_s,
                              [&] { return is_disconnected() || has_report(); })) {
    remove_device(device_id,
                  fmt::format("it sent no attempt report within {} s", config_.report_timeout_s));
  }
  return is_disconnected() ? std::nullopt : sessions_.at(device_id).report;
}

bool BackhaulServer::process_messages_until(double timeout_s,
                                            const std::function<bool()>& is_done) {
  const auto start = HostClock::now();
  for (auto last_ping_time = start; !is_done();) {
    if (get_seconds_since(start) > timeout_s) return false;
    get_process_stop_request().throw_if_expired();
    if (const auto received = transport_.receive(kMinPingIntervalS)) handle_message(*received);
    if (get_seconds_since(last_ping_time) <
        std::max(kMinPingIntervalS, kPingBackoffFraction * get_seconds_since(start)))
      continue;
    last_ping_time = HostClock::now();
    for (const DeviceId device_id : device_ids_)
      send_to_device(device_id, encode_message(ServerMessage(Ping())));
  }
  return true;
}

void BackhaulServer::handle_message(const MessageTransport::ReceivedMessage& received) {
  const auto session = std::ranges::find(sessions_, received.peer_id,
                                         [](const auto& entry) { return entry.second.peer_id; });
  const std::optional<DeviceId> device_id =
      session == sessions_.end() ? std::nullopt : std::optional(session->first);
  try {
    ClientMessage message = decode_client_message(received.bytes);
    if (device_id) return handle_device_message(*device_id, message);
    // Any other message is from a removed device, which will join again.
    if (const auto* request = std::get_if<JoinRequest>(&message))
      accept_device(received.peer_id, *request);
  } catch (const FormatError& error) {
    reject_peer(received.peer_id,
                device_id ? hw::format_node_name(device_id->get_number()) : "a peer",
                {fmt::format("its message is malformed: {}", error.what())});
    if (device_id) remove_device(*device_id, "its message was malformed");
  }
}

void BackhaulServer::handle_device_message(DeviceId device_id, ClientMessage& message) {
  if (const auto* request = std::get_if<JoinRequest>(&message)) {
    if (request->device_id != device_id) {
      throw FormatError(fmt::format("it joins again with another device id, {}",
                                    request->device_id.get_number()));
    }
    send_to_device(device_id, encode_message(ServerMessage(Ping())));
  } else if (auto* ready = std::get_if<GradientReady>(&message)) {
    handle_gradient_ready(device_id, *ready);
  } else if (const auto* report = std::get_if<ReportMessage>(&message)) {
    if (report->tx_stats.has_value() != config_.is_measuring) {
      throw FormatError(
          fmt::format("its report does not match backhaul.measure = {}", config_.is_measuring));
    }
    sessions_.at(device_id).report = report->report;
    if (report->tx_stats) tx_stats_[device_id] = *report->tx_stats;
  }
}

void BackhaulServer::handle_gradient_ready(DeviceId device_id, GradientReady& ready) {
  if (ready.sequence_number != sequence_number_ || encoded_model_.empty()) return;
  const std::size_t expected_size = config_.is_measuring ? model_size_ : 0;
  if (ready.gradient.size() != expected_size) {
    throw FormatError(fmt::format("its gradient has {} values: expected {}", ready.gradient.size(),
                                  expected_size));
  }
  sessions_.at(device_id).is_ready = true;
  gradient_messages_[device_id] = std::move(ready);
}

std::optional<std::string> BackhaulServer::validate_join(const JoinRequest& request) const {
  const int device_number = request.device_id.get_number();
  const bool is_id_valid = device_number >= 1 && device_number <= std::ssize(device_ids_);
  const SessionParameters& expected =
      expected_parameters_[is_id_valid ? request.device_id.get_index() : 0];
  const SessionParameters& actual = request.parameters;
  if (const auto difference = config::find_first_difference(expected.settings, actual.settings)) {
    return fmt::format("{} is {} at the server but {} at the device", difference->key,
                       difference->local, sanitize_text(difference->remote));
  }
  if (!is_id_valid)
    return fmt::format("invalid device id {}: expected 1 to {}", device_number, device_ids_.size());
  if (actual.model_size != expected.model_size || actual.sample_count != expected.sample_count) {
    return fmt::format(
        "its task.data differs: it has {} samples for a model of {} values, and the "
        "server expects {} for {}",
        actual.sample_count, actual.model_size, expected.sample_count, expected.model_size);
  }
  if (auto mismatch = find_checksum_mismatch(expected.checksums, actual.checksums)) return mismatch;
  if (const auto mismatch = find_checksum_mismatch(checksums_, actual.checksums)) {
    return sanitize_text(*mismatch) + ", compared with the devices that joined earlier";
  }
  if (!hw::is_same_carrier(actual.frequency_hz, expected.frequency_hz)) {
    return fmt::format("its radio tunes to {:.2f} Hz and the server's to {:.2f} Hz; {}",
                       actual.frequency_hz, expected.frequency_hz, hw::kCommonCarrierAdvice);
  }
  return std::nullopt;
}

void BackhaulServer::accept_device(const std::string& peer_id, const JoinRequest& request) {
  const std::string name = fmt::format("device {}", request.device_id.get_number());
  if (const auto reason = validate_join(request)) return reject_peer(peer_id, name, {*reason});
  const std::string ping = encode_message(ServerMessage(Ping()));
  // The existing session may belong to this device's previous process, whose connection has not
  // timed out yet.
  if (send_to_device(request.device_id, ping))
    return reject_peer(peer_id, name, {"another process has joined with that device id", false});
  sessions_[request.device_id].peer_id = peer_id;
  if (checksums_.empty()) checksums_ = request.parameters.checksums;
  spdlog::info("{} joined", name);
  send_to_device(request.device_id, encoded_model_.empty() ? ping : encoded_model_);
}

void BackhaulServer::reject_peer(const std::string& peer_id, const std::string& peer_name,
                                 const JoinReject& rejection) {
  transport_.send(peer_id, encode_message(ServerMessage(rejection)));
  log_warning_once(fmt::format("refused {}: {}", peer_name, rejection.reason));
}

std::vector<Warning> BackhaulServer::get_warnings() const {
  std::vector<Warning> warnings;
  warnings.reserve(warnings_.size());
  for (const std::string& message : warnings_) warnings.push_back({"peer_refused", message});
  return warnings;
}

void BackhaulServer::log_warning_once(const std::string& text) {
  if (warnings_.size() < kMaxWarnings && warnings_.insert(text).second) spdlog::warn("{}", text);
}

bool BackhaulServer::send_to_device(DeviceId device_id, std::string_view bytes) {
  if (!sessions_.contains(device_id)) return false;
  if (transport_.send(sessions_.at(device_id).peer_id, bytes)) return true;
  remove_device(device_id, "its connection is lost");
  return false;
}

void BackhaulServer::remove_device(DeviceId device_id, std::string_view reason) {
  sessions_.erase(device_id);
  spdlog::warn("device {} left: {}", device_id.get_number(), reason);
}

}  // namespace airsum::distributed
