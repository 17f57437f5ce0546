// Link measurements from bidirectional pilot exchanges.

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "calibration/measurements.hpp"
#include "core/error.hpp"
#include "phy/delay_profile.hpp"
#include "phy/precoder.hpp"
#include "phy/reciprocity_estimator.hpp"
#include "protocol/gain_control.hpp"

namespace airsum::calibration {
namespace {

constexpr int kMinPeriods = 8;
constexpr int kNoiseWindowCount = 64;

struct PilotExchange {
  phy::ChannelEstimate downlink;
  phy::ChannelEstimate uplink;
  bool is_downlink_saturated;
  bool is_uplink_saturated;
};

/// The polynomial fit cannot follow a long channel, whose response is therefore left unsmoothed.
phy::ChannelEstimate estimate_response(const phy::Numerology& numerology,
                                       const phy::Spectrum& rx_pilot) {
  constexpr int kMaxFittedSpanTicks = 20;
  const phy::Spectrum& pilot = phy::get_pilot(numerology, 0);
  phy::ChannelEstimate estimate = phy::estimate_channel(numerology, rx_pilot, pilot);
  const phy::Spectrum raw_response = phy::remove_pilot(rx_pilot, pilot);
  const phy::DelayProfile profile(numerology, raw_response);
  if (profile.get_span_ticks() <= kMaxFittedSpanTicks) return estimate;
  estimate.response = raw_response;
  estimate.noise_variance = profile.get_noise_variance();
  return estimate;
}

/// The device advances its pilot by the round-trip time.
PilotExchange exchange_pilots(CalibrationSession& session, const LinkTiming& link_timing,
                              int period_count) {
  const phy::Numerology& numerology = session.settings.numerology;
  return session.retry_on_fault([&] {
    const phy::SoundingFormat pilot{1, period_count};
    phy::Transceiver server(numerology, session.get_radio(0));
    SynchronizedReceiver receiver(session, link_timing.device_id.get_number(),
                                  link_timing.clock_mapping);
    const Tick downlink_start =
        session.get_next_start_tick(session.get_radio(0)) + std::abs(link_timing.round_trip_ticks);
    const Tick uplink_start = downlink_start + pilot.get_duration_ticks(numerology) +
                              numerology.get_fft_size() + session.settings.pad_ticks +
                              std::abs(link_timing.round_trip_ticks);
    const auto send_pilot = [&](phy::Transceiver& transceiver, Tick start) {
      transceiver.begin_burst(start);
      transceiver.append_sounding(phy::get_pilot(numerology, 0), pilot);
      transceiver.end_burst();
    };
    send_pilot(server, downlink_start);
    send_pilot(receiver.transceiver, uplink_start - link_timing.round_trip_ticks);
    const auto receive_pilot = [&](phy::Transceiver& transceiver, Tick start) {
      return estimate_response(numerology,
                               transceiver.receive_averaged_symbol(
                                   start + pilot.get_window_offset(numerology, 0), period_count));
    };
    return PilotExchange{
        receive_pilot(receiver.transceiver, downlink_start), receive_pilot(server, uplink_start),
        receiver.transceiver.consume_saturation_flag(), server.consume_saturation_flag()};
  });
}

/// Measures with all transmitters idle, because signal-dependent distortion would bias the
/// estimate.
double measure_noise_floor(CalibrationSession& session, int node_id) {
  const phy::Numerology& numerology = session.settings.numerology;
  return session.retry_on_fault([&] {
    phy::Transceiver transceiver(numerology, session.get_radio(node_id));
    const Tick start = session.get_next_start_tick(session.get_radio(node_id));
    double power = 1e-20;
    for (Tick n = 0; n < kNoiseWindowCount; ++n)
      power += phy::compute_mean_power(
                   transceiver.receive_averaged_symbol(start + n * numerology.get_fft_size(), 1)) /
               kNoiseWindowCount;
    return power;
  });
}

/// Returns whether the gain changed.
bool adjust_rx_gain(CalibrationSession& session, int node_id, bool is_saturated,
                    double peak_power) {
  const double noise = measure_noise_floor(session, node_id);
  const double step_db = is_saturated ? phy::kSaturatedPilotStepDb
                                      : protocol::compute_optimal_gain_step_db(peak_power, noise);
  return std::abs(step_db) > 3 &&
         phy::Transceiver(session.settings.numerology, session.get_radio(node_id))
             .change_gain(step_db);
}

}  // namespace

std::vector<LinkTiming> find_link_timings(CalibrationSession& session) {
  const std::vector node_ids =
      std::views::iota(1, session.get_node_count()) | std::ranges::to<std::vector>();
  const std::map downlink_mappings = session.synchronize(0, node_ids);
  std::vector<LinkTiming> link_timings;
  for (const int node_id : node_ids) {
    if (!downlink_mappings.contains(node_id)) continue;
    const std::map uplink_mappings = session.synchronize(node_id, std::array{0});
    if (uplink_mappings.empty()) continue;
    const phy::ClockMapping& uplink = uplink_mappings.at(0);
    link_timings.push_back({DeviceId(node_id), downlink_mappings.at(node_id)});
    link_timings.back().round_trip_ticks =
        uplink.local_tick - SynchronizedReceiver(session, node_id, downlink_mappings.at(node_id))
                                .corrected_radio.to_remote_tick(uplink.remote_tick);
  }
  return link_timings;
}

std::vector<LinkTiming> synchronize_devices(CalibrationSession& session) {
  std::vector link_timings = find_link_timings(session);
  for (const DeviceId device_id : make_device_ids(session.get_node_count() - 1)) {
    if (std::ranges::contains(link_timings, device_id, &LinkTiming::device_id)) continue;
    throw RunError(fmt::format(
        "{} or the server did not detect the sync burst of the other. Check the cables, the "
        "antenna ports and clock.ppm, "
        "or raise radio.tx_gain_db by 10 dB: calibration requires an SNR of about -10 dB",
        hw::format_node_name(device_id.get_number())));
  }
  return link_timings;
}

void optimize_rx_gains(CalibrationSession& session, std::span<const LinkTiming> link_timings) {
  constexpr int kMaxPasses = 6;
  bool has_changed = true;
  for (int pass = 0; pass < kMaxPasses && std::exchange(has_changed, false); ++pass) {
    std::vector<phy::ChannelEstimate> uplinks;
    bool is_saturated = false;
    for (const LinkTiming& link_timing : link_timings) {
      const PilotExchange exchange = exchange_pilots(session, link_timing, kMinPeriods);
      has_changed =
          adjust_rx_gain(session, link_timing.device_id.get_number(),
                         exchange.is_downlink_saturated, exchange.downlink.get_mean_power()) ||
          has_changed;
      is_saturated = is_saturated || exchange.is_uplink_saturated;
      uplinks.push_back(exchange.uplink);
    }
    has_changed =
        adjust_rx_gain(session, 0, is_saturated, protocol::estimate_peak_rx_power(uplinks)) ||
        has_changed;
  }
}

double measure_link(CalibrationSession& session, const LinkTiming& link_timing, int exchange_count,
                    LinkCalibration& link) {
  const phy::Numerology& numerology = session.settings.numerology;
  const PilotExchange initial = exchange_pilots(session, link_timing, kMinPeriods);
  const double noise = measure_noise_floor(session, 0);
  const double headroom_db = -power_to_db(
      std::max(initial.uplink.get_mean_power(), initial.downlink.get_mean_power()) + noise);
  // Choose `period_count` so that each exchange gives about 16 dB per subcarrier in both
  // directions.
  const double max_inverse_snr =
      std::max(initial.uplink.noise_variance / initial.uplink.get_mean_power(),
               initial.downlink.noise_variance / initial.downlink.get_mean_power());
  const int period_count =
      static_cast<int>(std::clamp(kMinPeriods * max_inverse_snr * 42, 1.0 * kMinPeriods, 400.0));
  // The device's clock offset shifts its transmissions by the same amount as its receptions.
  const auto clock_offset_ticks = static_cast<double>(link_timing.clock_mapping.local_tick -
                                                      link_timing.clock_mapping.remote_tick);
  const double ns_per_tick = 1e9 / session.settings.sample_rate;

  phy::ReciprocityEstimator combined_fit(numerology);
  std::vector<double> snrs;
  std::vector<double> effective_snrs;
  std::vector<double> null_errors;
  std::vector<double> round_trips;
  std::vector<double> delays;
  std::vector<phy::Spectrum> ratios;
  for (int n = 0; n < exchange_count; ++n) {
    const PilotExchange exchange = exchange_pilots(session, link_timing, period_count);
    combined_fit.add_measurement(exchange.uplink, exchange.downlink);
    phy::ReciprocityEstimator single_fit(numerology, phy::make_unit_response(numerology));
    single_fit.add_measurement(exchange.uplink, exchange.downlink);
    const phy::ReciprocityCoefficients ratio = single_fit.estimate_coefficients();
    ratios.push_back(ratio.values);
    const auto round_trip = static_cast<double>(link_timing.round_trip_ticks);
    delays.push_back(((ratio.delay_ticks + round_trip) / 2 - clock_offset_ticks) * ns_per_tick);
    round_trips.push_back((2 * exchange.downlink.fit.delay_ticks + ratio.delay_ticks + round_trip) *
                          ns_per_tick);

    const phy::Spectrum inverse = phy::invert_channel(exchange.uplink.response, noise);
    phy::Spectrum residual = phy::multiply_elementwise(exchange.uplink.response, inverse);
    for (Sample& value : residual) value -= 1;
    snrs.push_back(power_to_db(phy::compute_mean_power(exchange.uplink.response) / noise));
    effective_snrs.push_back(
        power_to_db(std::pow(phy::compute_effective_gain(inverse), 2) / noise));
    null_errors.push_back(phy::compute_mean_power(residual));
  }
  link.snr_db = estimate_mean(snrs);
  link.snr_db.uncertainty = std::hypot(
      link.snr_db.uncertainty,
      power_to_db(1 + 1 / std::sqrt(kNoiseWindowCount * numerology.get_active_subcarrier_count())));
  link.effective_snr_db = estimate_mean(effective_snrs).value;
  link.null_error = estimate_mean(null_errors).value;
  link.round_trip_ns = estimate_mean(round_trips);
  if (session.settings.has_free_clocks) return headroom_db;

  link.delay_ns = estimate_mean(delays);
  phy::ReciprocityCoefficients ratio = combined_fit.estimate_coefficients();
  double squared_deviations = 0;
  for (const phy::Spectrum& single_ratio : ratios)
    squared_deviations += std::norm(phy::estimate_complex_gain(single_ratio, ratio.values) - 1.0);
  phy::apply_delay(numerology, ratio.values,
                   static_cast<double>(link_timing.round_trip_ticks) - 2 * clock_offset_ticks);
  link.ratio = {std::ranges::to<std::vector>(ratio.values),
                std::sqrt(std::pow(ratio.relative_error, 2) +
                          squared_deviations / (exchange_count * (exchange_count - 1)))};
  return headroom_db;
}

}  // namespace airsum::calibration
