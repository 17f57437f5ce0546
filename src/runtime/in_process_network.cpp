#include "runtime/in_process_network.hpp"

#include "runtime/device_loop.hpp"
#include "runtime/testbed.hpp"

namespace airsum::runtime {
namespace {

std::unique_ptr<ControlPlane> make_control_plane(
    const ControlPlaneContext& context, const std::optional<protocol::InBandConfig>& in_band) {
  return in_band ? make_in_band_control_plane(context, *in_band)
                 : make_out_of_band_control_plane(context);
}

}  // namespace

InProcessNetwork::InProcessNetwork(const protocol::ProtocolSettings& settings,
                                   std::span<hw::Radio* const> radios,
                                   const TickConverter& convert_tick,
                                   const std::optional<protocol::InBandConfig>& in_band,
                                   GradientCallback compute_gradient, std::size_t gradient_cost)
    : is_simulated_(convert_tick != nullptr),
      is_in_band_(in_band.has_value()),
      simulator_(*radios.front(), settings.lead_ticks),
      control_plane_(make_control_plane({add_failure_check(settings), radios, simulator_,
                                         convert_tick, std::move(compute_gradient), gradient_cost},
                                        in_band)),
      server_(add_failure_check(settings), simulator_, control_plane_->get_server_backhaul()) {
  for (const DeviceId device_id : make_device_ids(radios.size() - 1))
    start_device(device_id, settings.is_realtime);
}

InProcessNetwork::InProcessNetwork(const protocol::ProtocolSettings& settings,
                                   std::unique_ptr<Testbed> testbed,
                                   const std::optional<protocol::InBandConfig>& in_band,
                                   GradientCallback compute_gradient, std::size_t gradient_cost)
    : InProcessNetwork(settings, testbed->get_radios(), testbed->get_tick_converter(), in_band,
                       std::move(compute_gradient), gradient_cost) {
  testbed_ = std::move(testbed);
}

InProcessNetwork::~InProcessNetwork() = default;

protocol::ProtocolSettings InProcessNetwork::add_failure_check(
    protocol::ProtocolSettings settings) const {
  settings.throw_if_cancelled = [this, outer_check = std::move(settings.throw_if_cancelled)] {
    device_failure_.rethrow_if_set();
    if (outer_check) outer_check();
  };
  return settings;
}

void InProcessNetwork::start_device(DeviceId device_id, bool is_realtime) {
  protocol::DeviceEndpoint& endpoint = control_plane_->get_endpoint(device_id);
  if (is_simulated_) {
    simulator_.add_task(
        {[this, device_id] { return control_plane_->get_next_event_tick(device_id); },
         [&endpoint] { endpoint.run_step(); }});
    return;
  }
  device_threads_.emplace_back([this, &endpoint, is_realtime](const std::stop_token& stop) {
    const std::stop_callback close_on_stop(stop, [&endpoint] { endpoint.close(); });
    device_failure_.run_and_capture(
        [&] { run_device_loop(endpoint, is_realtime, [&stop] { return stop.stop_requested(); }); });
    endpoint.close();
  });
}

// The fading is redrawn before the first burst of a round: the model in band, or else the beacon.
bool InProcessNetwork::broadcast_model(int trial, int round, std::span<const float> model) {
  if (is_in_band_) redraw_fading(round);
  return control_plane_->broadcast_model(trial, round, model);
}

protocol::RoundResult InProcessNetwork::aggregate_gradients(int round, Buffer<float>& mean) {
  if (!is_in_band_) redraw_fading(round);
  return control_plane_->aggregate_gradients(server_, round, mean);
}

void InProcessNetwork::reclaim_buffer(DeviceId device_id, Buffer<float>& buffer) {
  control_plane_->reclaim_buffer(device_id, buffer);
}

std::vector<DeviceId> InProcessNetwork::find_non_finite_devices() const {
  return control_plane_->find_non_finite_devices();
}

std::map<DeviceId, protocol::DeviceTxStats> InProcessNetwork::get_tx_stats() const {
  return control_plane_->get_tx_stats();
}

Tick InProcessNetwork::get_broadcast_ticks() const { return control_plane_->get_broadcast_ticks(); }

std::vector<hw::RadioStatus> InProcessNetwork::get_radio_statuses() const {
  return testbed_ ? testbed_->get_radio_statuses() : std::vector<hw::RadioStatus>();
}

void InProcessNetwork::serialize_state(Archive& archive) {
  if (is_simulated_) control_plane_->serialize_state(archive, server_);
  if (testbed_) testbed_->serialize_state(archive);
}

void InProcessNetwork::redraw_fading(int round) {
  if (testbed_) testbed_->redraw_fading(round);
}

protocol::Device& InProcessNetwork::get_device(DeviceId device_id) {
  return control_plane_->get_device(device_id);
}

}  // namespace airsum::runtime
