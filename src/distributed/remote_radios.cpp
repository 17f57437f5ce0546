#include "distributed/remote_radios.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <ranges>
#include <set>

#include "core/binary_archive.hpp"
#include "core/stop.hpp"
#include "core/text.hpp"
#include "distributed/transport_config.hpp"

namespace airsum::distributed {
namespace {

constexpr double kRadioPollIntervalS = 0.1;

RadioResponse execute_request(hw::Radio& radio, const RadioRequest& request) {
  RadioResponse response;
  Buffer<Sample> samples;
  switch (request.operation) {
    case RadioOperation::get_state:
      break;
    case RadioOperation::wait:
      radio.wait_until(request.tick);
      break;
    case RadioOperation::send:
      samples.resize(request.samples.size() / 2);
      std::ranges::copy(request.samples, as_interleaved_floats(samples).begin());
      radio.send(request.tick, samples, request.is_continued);
      break;
    case RadioOperation::finish_bursts:
      response.fault = radio.finish_bursts();
      break;
    case RadioOperation::capture:
      samples.assign(request.capture_count, Sample());
      response.fault = radio.capture(request.tick, samples);
      response.samples.assign_range(as_interleaved_floats(samples));
      break;
    case RadioOperation::set_gain:
      radio.set_rx_gain_db(request.rx_gain_db);
  }
  response.time_ticks = radio.get_time_ticks();
  response.rx_gain_db = radio.get_rx_gain_db();
  return response;
}

/// Offers the radios until the server's host responds, and returns its first message.
std::optional<MessageTransport::ReceivedMessage> offer_radios(const RemoteRadioConfig& config,
                                                              MessageTransport& transport,
                                                              const RadioOffer& offer) {
  using ConnectionState = MessageTransport::ConnectionState;
  ConnectionState state = ConnectionState::disconnected;
  for (const auto start = HostClock::now(); get_seconds_since(start) < config.wait_s;) {
    if (is_stop_requested()) return std::nullopt;
    state = transport.poll_connection_state();
    if (state == ConnectionState::connected) transport.send("", encode_radio_message(offer));
    if (auto received = transport.receive(3 * kRadioPollIntervalS)) return received;
  }
  throw RunError(fmt::format("no server has responded at {} for {} s (backhaul.wait_s){}",
                             config.transport.address, config.wait_s,
                             state == ConnectionState::auth_failed
                                 ? "; backhaul.key must be the same file on both sides"
                                 : ""));
}

}  // namespace

RemoteRadioConfig make_remote_radio_config(const config::Settings& settings, bool is_server) {
  // The result of 64 devices takes about 1.3 MB.
  TransportConfig transport = make_transport_config(settings, is_server, 8 * kMaxRemoteSampleCount);
  transport.max_receive_bytes = transport.max_send_bytes;
  return {transport,
          config::get_setting_values(settings, config::Scope::cluster),
          settings.devices,
          settings.channel.sample_rate,
          !settings.uses_free_clocks(),
          settings.backhaul.wait_s,
          settings.backhaul.timeout_s + 4 * settings.radio.timeout_s};
}

class RemoteRadios::RemoteRadio final : public hw::Radio {
 public:
  RemoteRadio(RemoteRadios& session, std::string host_peer_id, hw::RadioStatus radio_status)
      : peer_id(std::move(host_peer_id)), status(std::move(radio_status)), session_(session) {}

  Tick get_time_ticks() override { return call({}).time_ticks - offset_ticks; }
  void wait_until(Tick tick) override {
    call({.operation = RadioOperation::wait, .tick = tick + offset_ticks});
  }

  void send(Tick start, std::span<const Sample> burst, bool is_continued) override {
    RadioRequest request{.operation = RadioOperation::send,
                         .tick = start + offset_ticks,
                         .is_continued = is_continued};
    request.samples.assign_range(as_interleaved_floats(burst));
    send_request(std::move(request));
  }

  hw::FaultEvent finish_bursts() override {
    return call({.operation = RadioOperation::finish_bursts}).fault;
  }

  [[nodiscard]] std::size_t get_rx_port_count() const override { return 1; }

  hw::FaultEvent capture_ports(Tick start, hw::PortBuffers ports) override {
    const std::span out = as_interleaved_floats(ports.front());
    const RadioResponse response =
        call({.operation = RadioOperation::capture,
              .tick = start + offset_ticks,
              .capture_count = static_cast<std::uint32_t>(ports.front().size())});
    if (response.samples.size() != out.size()) throw_error("returned a capture of another length");
    std::ranges::copy(response.samples, out.begin());
    return response.fault;
  }

  void set_rx_gain_db(double gain_db) override {
    call({.operation = RadioOperation::set_gain, .rx_gain_db = gain_db});
  }
  double get_rx_gain_db() override { return call({}).rx_gain_db; }
  std::optional<double> get_rx_full_scale_dbm() override { return std::nullopt; }

  const std::string peer_id;
  const hw::RadioStatus status;
  Tick offset_ticks = 0;  ///< The whole seconds by which its clock is ahead of the server's

 private:
  [[noreturn]] void throw_error(std::string_view reason) const {
    throw RunError(fmt::format("the host of {} {}", hw::format_node_name(status.node_id), reason));
  }

  void send_request(RadioRequest request) {
    request.node_id = status.node_id;
    if (!session_.transport_->send(peer_id, encode_radio_message(std::move(request))))
      throw_error("has disconnected");
  }

  RadioResponse call(RadioRequest request) try {
    send_request(std::move(request));
    const double timeout_s = session_.config_.response_timeout_s;
    for (const auto start = HostClock::now(); get_seconds_since(start) < timeout_s;) {
      const auto received = session_.transport_->receive(kRadioPollIntervalS);
      if (!received || received->peer_id != peer_id) continue;
      RadioHostMessage message = decode_radio_host_message(received->bytes);
      auto* const response = std::get_if<RadioResponse>(&message);
      if (response == nullptr) continue;
      if (response->fault) response->fault.tick -= offset_ticks;
      return std::move(*response);
    }
    throw_error(fmt::format("did not respond within {} s", timeout_s));
  } catch (const FormatError& error) {
    throw_error(fmt::format("sent a malformed message: {}", error.what()));
  }

  RemoteRadios& session_;
};

RemoteRadios::RemoteRadios(RemoteRadioConfig config, hw::Radio& server_radio, double frequency_hz)
    : config_(std::move(config)), transport_(open_transport(config_.transport)) {
  try {
    wait_for_offers(frequency_hz);
    // A common PPS aligns the clocks of separate hosts only to within whole seconds.
    for (const auto& radio : radios_ | std::views::values) {
      const auto difference =
          static_cast<double>(radio->get_time_ticks() - server_radio.get_time_ticks());
      if (config_.has_common_pps) {
        radio->offset_ticks =
            std::llround(std::round(difference / config_.sample_rate) * config_.sample_rate);
      }
    }
  } catch (const RunError&) {
    release_hosts();
    throw;
  }
}

RemoteRadios::~RemoteRadios() {
  try {
    release_hosts();
  } catch (const std::exception& error) {
    spdlog::warn("cannot release the devices' hosts: {}", error.what());
  }
}

void RemoteRadios::release_hosts() {
  std::set<std::string> peer_ids;
  for (const auto& radio : radios_ | std::views::values) peer_ids.insert(radio->peer_id);
  for (const std::string& peer_id : peer_ids)
    transport_->send(peer_id, encode_radio_message(RadioRelease{result_}));
}

void RemoteRadios::wait_for_offers(double frequency_hz) {
  spdlog::info("waiting at {} for {} devices", config_.transport.address, config_.device_count);
  for (const auto start = HostClock::now(); std::ssize(radios_) < config_.device_count;) {
    if (is_stop_requested()) throw Interrupted();
    if (get_seconds_since(start) > config_.wait_s) {
      int node_id = 1;
      while (radios_.contains(node_id)) ++node_id;
      throw RunError(fmt::format(
          "device {0} has not joined after backhaul.wait_s = {1} s; run this command on its host "
          "with --id {0}",
          node_id, config_.wait_s));
    }
    const auto received = transport_->receive(kRadioPollIntervalS);
    if (!received) continue;
    try {
      const RadioHostMessage message = decode_radio_host_message(received->bytes);
      if (const auto* offer = std::get_if<RadioOffer>(&message))
        handle_offer(received->peer_id, *offer, frequency_hz);
    } catch (const FormatError& error) {
      spdlog::warn("refused a peer: {}", error.what());
      transport_->send(received->peer_id, encode_radio_message(RadioReject{error.what()}));
    }
  }
}

void RemoteRadios::handle_offer(const std::string& peer_id, const RadioOffer& offer,
                                double frequency_hz) {
  if (const auto difference = config::find_first_difference(config_.settings, offer.settings)) {
    throw FormatError(fmt::format("{} is {} at the server but {} at the device", difference->key,
                                  difference->local, sanitize_text(difference->remote)));
  }
  for (const hw::RadioStatus& status : offer.statuses) {
    const auto existing = radios_.find(status.node_id);
    if (status.node_id > config_.device_count ||
        (existing != radios_.end() && existing->second->peer_id != peer_id)) {
      throw FormatError(fmt::format("device {} does not exist or has joined", status.node_id));
    }
    if (!hw::is_same_carrier(status.frequency_hz, frequency_hz)) {
      throw FormatError(
          fmt::format("its radio tunes to {:.2f} Hz and the server's to {:.2f} Hz; {}",
                      status.frequency_hz, frequency_hz, hw::kCommonCarrierAdvice));
    }
  }
  for (const hw::RadioStatus& status : offer.statuses)
    radios_[status.node_id] = std::make_unique<RemoteRadio>(*this, peer_id, status);
  transport_->send(peer_id, encode_radio_message(RadioAccept()));
}

std::vector<hw::Radio*> RemoteRadios::get_radios() const {
  std::vector<hw::Radio*> radios;
  for (const auto& radio : radios_ | std::views::values) radios.push_back(radio.get());
  return radios;
}

std::vector<hw::RadioStatus> RemoteRadios::get_statuses() const {
  std::vector<hw::RadioStatus> statuses;
  for (const auto& radio : radios_ | std::views::values) statuses.push_back(radio->status);
  return statuses;
}

std::string serve_radios(const RemoteRadioConfig& config, std::span<hw::Radio* const> radios,
                         const std::vector<hw::RadioStatus>& statuses) try {
  const std::unique_ptr transport = open_transport(config.transport);
  for (auto received = offer_radios(config, *transport, {config.settings, statuses});
       !is_stop_requested(); received = transport->receive(kRadioPollIntervalS)) {
    if (!received) {
      if (transport->poll_connection_state() == MessageTransport::ConnectionState::connected)
        continue;
      received = transport->receive(0);
      if (!received) throw RunError("the server's host has disconnected");
    }
    const RadioControllerMessage message = decode_radio_controller_message(received->bytes);
    if (const auto* release = std::get_if<RadioRelease>(&message)) return release->result;
    if (const auto* rejection = std::get_if<RadioReject>(&message))
      throw InputError("the server refused this host: " + sanitize_text(rejection->reason));
    const auto* request = std::get_if<RadioRequest>(&message);
    if (request == nullptr) continue;
    const auto status = std::ranges::find(statuses, request->node_id, &hw::RadioStatus::node_id);
    if (status == statuses.end()) throw FormatError("it addresses a node of another host");
    RadioResponse response = execute_request(*radios[status - statuses.begin()], *request);
    if (request->operation != RadioOperation::send)
      transport->send("", encode_radio_message(std::move(response)));
  }
  return {};
} catch (const FormatError& error) {
  throw RunError(
      fmt::format("a message from {} is malformed: {}", config.transport.address, error.what()));
}

}  // namespace airsum::distributed
