#pragma once

// The two ends of a session in which the server's host operates the devices' radios.

#include "distributed/radio_messages.hpp"
#include "distributed/transport.hpp"

namespace airsum::distributed {

struct RemoteRadioConfig {
  TransportConfig transport;
  config::SettingValues settings;  ///< Those that must match on all hosts
  int device_count = 0;
  double sample_rate = 0;
  bool has_common_pps = false;
  double wait_s = 0;              ///< For the other end to start
  double response_timeout_s = 0;  ///< For a call of a radio
};

RemoteRadioConfig make_remote_radio_config(const config::Settings& settings, bool is_server);

/// The radios of all devices, at the server's host. Each call is a round trip on the backhaul, and
/// throws RunError if its host does not respond.
class RemoteRadios {
 public:
  /// Blocks until every device's host has offered its radio.
  RemoteRadios(RemoteRadioConfig config, hw::Radio& server_radio, double frequency_hz);
  RemoteRadios(const RemoteRadios&) = delete;
  RemoteRadios& operator=(const RemoteRadios&) = delete;
  ~RemoteRadios();

  /// In device order.
  [[nodiscard]] std::vector<hw::Radio*> get_radios() const;
  [[nodiscard]] std::vector<hw::RadioStatus> get_statuses() const;

  /// The hosts receive `result` when the session ends.
  void set_result(std::string result) { result_ = std::move(result); }

 private:
  class RemoteRadio;

  void wait_for_offers(double frequency_hz);
  void handle_offer(const std::string& peer_id, const RadioOffer& offer, double frequency_hz);
  void release_hosts();

  RemoteRadioConfig config_;
  std::unique_ptr<MessageTransport> transport_;
  std::map<int, std::unique_ptr<RemoteRadio>> radios_;  ///< By node id
  std::string result_;
};

/// Lets the server's host operate `radios`, which have `statuses`. Returns its result, or an empty
/// string if it has none or the user has requested a stop.
std::string serve_radios(const RemoteRadioConfig& config, std::span<hw::Radio* const> radios,
                         const std::vector<hw::RadioStatus>& statuses);

}  // namespace airsum::distributed
