#include "distributed/server_host.hpp"

#include <fmt/core.h>

#include "core/error.hpp"

namespace airsum::distributed {

class ServerHost::MultiProcessNetwork final : public runtime::Network {
 public:
  explicit MultiProcessNetwork(ServerHost& host)
      : host_(host),
        out_of_band_(host.out_of_band_server_.get()),
        backhaul_(out_of_band_ != nullptr ? static_cast<protocol::ModelBackhaul&>(*out_of_band_)
                                          : *host.in_band_server_),
        server_(host.testbed_.make_protocol_settings(host.config_.model_size),
                *host.testbed_.get_radios().front(), backhaul_) {}

  protocol::Server& get_server() override { return server_; }

  bool broadcast_model(int trial, int round, std::span<const float> model) override {
    if (!backhaul_.broadcast_model(trial, round, model)) return false;
    if (!backhaul_.get_ready_devices().empty()) return true;
    const BackhaulConfig& config = host_.config_.backhaul;
    throw RunError(fmt::format(
        "after backhaul.wait_s = {} s, fewer devices are ready {} than backhaul.min_devices = {}",
        config.wait_s, out_of_band_ != nullptr ? "at " + config.address : "on the in-band backhaul",
        config.min_device_count));
  }

  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override {
    return backhaul_.find_non_finite_devices();
  }

  protocol::RoundResult aggregate_gradients(int round, Buffer<float>& mean) override {
    return server_.aggregate_gradients(round, mean);
  }

  [[nodiscard]] std::map<DeviceId, protocol::DeviceTxStats> get_tx_stats() const override {
    if (out_of_band_ == nullptr) return {};
    return out_of_band_->get_tx_stats();
  }

  [[nodiscard]] Tick get_broadcast_ticks() const override {
    return out_of_band_ != nullptr ? 0 : host_.in_band_server_->get_broadcast_ticks();
  }

  [[nodiscard]] std::span<const float> get_measured_gradient(DeviceId device_id) const override {
    if (out_of_band_ == nullptr) return {};
    return out_of_band_->get_measured_gradient(device_id);
  }

  [[nodiscard]] std::vector<hw::RadioStatus> get_radio_statuses() const override {
    return host_.testbed_.get_radio_statuses();
  }

  [[nodiscard]] std::vector<Warning> get_warnings() const override {
    if (out_of_band_ == nullptr) return {};
    return out_of_band_->get_warnings();
  }

 private:
  ServerHost& host_;
  BackhaulServer* out_of_band_;  ///< Null for the in-band backhaul
  protocol::ModelBackhaul& backhaul_;
  protocol::Server server_;
};

ServerHost::ServerHost(ServerHostConfig config)
    : config_(std::move(config)),
      transport_(config_.transport ? open_transport(*config_.transport) : nullptr),
      testbed_(runtime::Testbed::open_node(config_.testbed, 0)) {
  if (!transport_) {
    in_band_server_ = std::make_unique<protocol::InBandBackhaulServer>(
        testbed_.make_protocol_settings(config_.model_size), config_.in_band,
        *testbed_.get_radios().front());
    return;
  }
  const double frequency_hz = testbed_.get_radio_statuses().front().frequency_hz;
  for (SessionParameters& parameters : config_.expected_parameters)
    parameters.frequency_hz = frequency_hz;
  out_of_band_server_ =
      std::make_unique<BackhaulServer>(config_.backhaul, config_.expected_parameters, *transport_);
}

ServerHost::~ServerHost() {
  if (in_band_server_) in_band_server_->broadcast_shutdown();
}

std::unique_ptr<runtime::Network> ServerHost::make_network() {
  return std::make_unique<MultiProcessNetwork>(*this);
}

}  // namespace airsum::distributed
