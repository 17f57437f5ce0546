#include "calibration/calibrate.hpp"

#include <numeric>

#include "calibration/measurements.hpp"
#include "phy/receive_gain.hpp"

namespace airsum::calibration {

ScalarEstimate estimate_mean(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double sum_of_squares = 0;
  for (const double value : values) sum_of_squares += std::pow(value - mean, 2);
  return {mean, std::sqrt(sum_of_squares / (count * std::max(count - 1, 1.0)))};
}

Calibration calibrate(const protocol::ProtocolSettings& settings,
                      std::span<hw::Radio* const> radios, std::function<void()> align_clocks) {
  constexpr double kOscillatorDurationMs = 250;
  constexpr int kExchangeCount = 24;
  CalibrationSession session(settings, radios, std::move(align_clocks));
  const Tick start = session.get_next_start_tick(session.get_radio(0));
  Calibration result;
  result.nodes.resize(radios.size());
  // Simulated time requires the server to be last.
  for (int node_id = session.get_node_count() - 1; node_id >= 0; --node_id)
    phy::raise_gain_above_quantization(session.get_radio(node_id), settings.sample_rate);
  optimize_rx_gains(session, synchronize_devices(session));
  measure_receivers(session, result.nodes);
  for (int node_id = 0; node_id < session.get_node_count(); ++node_id)
    measure_transmitter(session, node_id, result.nodes[node_id]);

  // Synchronise again: free-running clocks have drifted since the first synchronisation.
  std::vector link_timings = synchronize_devices(session);
  std::vector<LinkCalibration> links(link_timings.size());
  measure_oscillators(session, link_timings, links, kOscillatorDurationMs);
  for (const DeviceId device_id : make_device_ids(links.size())) {
    LinkCalibration& link = links[device_id.get_index()];
    measure_link(session, link_timings[device_id.get_index()], kExchangeCount, link);
    result.nodes[device_id.get_number()].link = link;
  }
  for (int node_id = 0; node_id < session.get_node_count(); ++node_id) {
    result.nodes[node_id].tx_gain_change_db = compute_optimal_tx_gain_change(result, node_id);
  }
  result.air_time_s =
      static_cast<double>(session.get_next_start_tick(session.get_radio(0)) - start) /
      settings.sample_rate;
  return result;
}

}  // namespace airsum::calibration
