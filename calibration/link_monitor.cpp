#include "calibration/link_monitor.hpp"

#include "calibration/measurements.hpp"
#include "core/error.hpp"
#include "protocol/failure.hpp"

namespace airsum::calibration {

std::vector<LinkReading> LinkMonitor::measure_links() {
  constexpr double kOscillatorDurationMs = 60;
  constexpr int kExchangeCount = 2;
  std::vector<LinkTiming> timings = find_link_timings(session_);
  std::vector<LinkReading> readings;
  for (const DeviceId device_id : make_device_ids(session_.get_node_count() - 1))
    readings.push_back({device_id});
  if (timings.empty()) return readings;

  optimize_rx_gains(session_, timings);
  std::vector<LinkCalibration> links(timings.size());
  measure_oscillators(session_, timings, links, kOscillatorDurationMs);
  for (std::size_t index = 0; const LinkTiming& timing : timings) {
    LinkReading& reading = readings[timing.device_id.get_index()];
    reading.headroom_db = measure_link(session_, timing, kExchangeCount, links[index]);
    reading.link = links[index++];
  }
  return readings;
}

void transmit_steady_signal(const protocol::ProtocolSettings& settings, hw::Radio& radio,
                            int node_id, const std::function<bool()>& is_done) {
  constexpr double kStartDelayMs = 100;
  constexpr int kPeriodCount = 64;
  const phy::Numerology& numerology = settings.numerology;
  phy::Transceiver transceiver(numerology, radio);
  transceiver.begin_burst(radio.get_time_ticks() +
                          ms_to_ticks(kStartDelayMs, settings.sample_rate));
  while (!is_done() && !radio.has_tx_fault()) {
    transceiver.append_repeated_symbol(phy::get_pilot(numerology, 0), 0,
                                       Tick{kPeriodCount} * numerology.get_fft_size());
  }
  transceiver.end_burst();
  if (const hw::Fault fault = transceiver.consume_fault(); fault != hw::Fault::none)
    throw RunError(protocol::format_failure({node_id, protocol::to_failure_cause(fault)}));
}

}  // namespace airsum::calibration
