#include "distributed/backhaul_client.hpp"

#include <fmt/core.h>

#include "core/binary_archive.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/threading/thread_priority.hpp"

namespace airsum::distributed {
namespace {

constexpr double kPollIntervalS = 0.05;
constexpr double kMinJoinIntervalS = 0.3;
/// The interval grows with the time since the last message, so that join requests cannot fill the
/// receive queue of a busy server.
constexpr double kJoinBackoffFraction = 0.25;
/// A single failed handshake can be caused by a server that is exiting.
constexpr double kAuthFailureTimeoutS = 1.5;
/// After this many consecutive failures the device exits, so that the others can continue.
constexpr int kMaxRadioFailures = 8;

}  // namespace

BackhaulClient::BackhaulClient(BackhaulConfig config, JoinRequest join_request,
                               const protocol::ProtocolSettings& settings, hw::Radio& radio,
                               MessageTransport& transport, protocol::DeviceCallbacks callbacks)
    : config_(std::move(config)),
      join_request_(std::move(join_request)),
      is_realtime_(settings.is_realtime),
      callbacks_(std::move(callbacks)),
      transport_(transport),
      device_(settings, join_request_.device_id, radio, *this) {}

void BackhaulClient::run_step() {
  if (device_.get_next_event_tick()) return run_device_step();
  const std::optional<ServerMessage> message = receive_message();
  if (!message) return;
  if (const auto* command = std::get_if<protocol::Command>(&*message)) {
    command_ = *command;
    run_device_step();
  } else if (const auto* model = std::get_if<ModelMessage>(&*message)) {
    handle_model(*model);
  } else if (std::holds_alternative<Shutdown>(*message)) {
    is_shut_down_ = true;
  }
}

void BackhaulClient::run_device_step() {
  device_.run_step();
  callbacks_.report_stats(device_.get_tx_stats());
}

std::optional<ServerMessage> BackhaulClient::receive_message() {
  const auto received = transport_.receive(kPollIntervalS);
  if (!received) {
    maintain_connection();
    return std::nullopt;
  }
  last_message_time_ = last_join_time_ = HostClock::now();
  try {
    ServerMessage message = decode_server_message(received->bytes);
    const auto* model = std::get_if<ModelMessage>(&message);
    if (model != nullptr && model->values.size() != join_request_.parameters.model_size) {
      throw FormatError(fmt::format("its model has {} values: expected {}", model->values.size(),
                                    join_request_.parameters.model_size));
    }
    const auto* rejection = std::get_if<JoinReject>(&message);
    rejection_message_ = rejection == nullptr ? ""
                                              : fmt::format("the server refused device {}: {}",
                                                            join_request_.device_id.get_number(),
                                                            sanitize_text(rejection->reason));
    if (rejection != nullptr && rejection->is_final) throw InputError(rejection_message_);
    if (rejection == nullptr) last_connected_time_ = last_message_time_;
    return message;
  } catch (const FormatError& error) {
    throw RunError(
        fmt::format("a message from {} is malformed: {}", config_.address, error.what()));
  }
}

void BackhaulClient::maintain_connection() {
  using ConnectionState = MessageTransport::ConnectionState;
  const ConnectionState state = transport_.poll_connection_state();
  const auto now = HostClock::now();
  // A server that is busy, or still starting its radio, sends nothing but stays connected.
  if (state == ConnectionState::connected && rejection_message_.empty()) last_connected_time_ = now;
  auth_failure_time_ = state == ConnectionState::auth_failed && !has_connected_
                           ? auth_failure_time_.value_or(now)
                           : std::optional<HostClock::time_point>();
  has_connected_ = has_connected_ || state == ConnectionState::connected;
  if (auth_failure_time_ && get_seconds_since(*auth_failure_time_) > kAuthFailureTimeoutS) {
    throw InputError(
        fmt::format("the server at {} refused device {}: backhaul.key must be the same "
                    "file on both sides",
                    config_.address, join_request_.device_id.get_number()));
  }
  if (get_seconds_since(last_connected_time_) > config_.wait_s) {
    if (!rejection_message_.empty()) throw InputError(rejection_message_);
    throw RunError(fmt::format("no server has responded at {} for {} s (backhaul.wait_s)",
                               config_.address, config_.wait_s));
  }
  if (state != ConnectionState::connected) {
    last_message_time_ = now;
    return;
  }
  const double interval_s =
      std::max(kMinJoinIntervalS, kJoinBackoffFraction * get_seconds_since(last_message_time_));
  if (get_seconds_since(last_join_time_) > interval_s &&
      transport_.send("", encode_message(join_request_)))
    last_join_time_ = now;
}

void BackhaulClient::handle_model(const ModelMessage& model) {
  const ScopedThreadPriority normal_priority(is_realtime_, ThreadPriority::none);
  GradientReady ready{model.sequence_number, callbacks_.compute_gradient(model, gradient_), {}};
  if (config_.is_measuring) ready.gradient = gradient_;
  if (!ready.is_finite) std::ranges::fill(gradient_, 0);
  device_.set_gradient(model.round, gradient_);
  transport_.send("", encode_message(std::move(ready)));
}

std::optional<protocol::Command> BackhaulClient::receive_command() {
  return std::exchange(command_, std::nullopt);
}

void BackhaulClient::send_report(const protocol::AttemptReport& report) {
  ReportMessage message{report, std::nullopt};
  if (config_.is_measuring) message.tx_stats = device_.get_tx_stats();
  transport_.send("", encode_message(message));
  const bool is_radio_failure = protocol::get_failure_info(report.cause).recovery.leave_session;
  radio_failure_count_ = is_radio_failure ? radio_failure_count_ + 1 : 0;
  if (radio_failure_count_ == kMaxRadioFailures) {
    throw RunError(
        fmt::format("{} in {} consecutive attempts, and leaves the trial",
                    protocol::format_failure({join_request_.device_id.get_number(), report.cause}),
                    kMaxRadioFailures));
  }
}

}  // namespace airsum::distributed
