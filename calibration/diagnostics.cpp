#include <fmt/core.h>

#include "calibration/calibrate.hpp"
#include "phy/reciprocity_estimator.hpp"

namespace airsum::calibration {
namespace {

/// Whether two estimates differ by more than `tolerance` and by more than 4 standard deviations.
bool differs_significantly(const ComplexEstimate& a, const ComplexEstimate& b, double tolerance) {
  return std::abs(a.value - b.value) >
         std::max(tolerance, 4 * std::hypot(a.uncertainty, b.uncertainty));
}

/// The relative RMS difference after fitting gain, phase and delay, which each trial re-estimates.
double compute_shape_change(const phy::Numerology& numerology, const ReciprocityEstimate& stored,
                            const ReciprocityEstimate& current) {
  phy::ReciprocityEstimator fit(numerology, stored.to_spectrum());
  const phy::Spectrum current_values = current.to_spectrum();
  fit.add_measurement({current_values, {}, 1}, {phy::make_unit_response(numerology), {}, 1});
  phy::Spectrum residual = fit.estimate_coefficients().values;
  for (std::size_t i = 0; i < residual.size(); ++i) residual[i] -= current_values[i];
  return std::sqrt(phy::compute_mean_power(residual) / phy::compute_mean_power(current_values));
}

}  // namespace

std::vector<std::string> collect_warnings(const Calibration& calibration, int node_id,
                                          const protocol::ProtocolSettings& settings) {
  const NodeCalibration& node_calibration = calibration.nodes.at(node_id);
  std::vector<std::string> warnings;
  if (node_calibration.compression_db.value > 1.5) {
    warnings.push_back(
        fmt::format("amplifier compression is {:.1f} dB: change tx_gain_db by {:.0f} dB",
                    node_calibration.compression_db.value,
                    std::min(node_calibration.tx_gain_change_db.value, -1.0)));
  }
  if (node_calibration.rx.image.uncertainty > 0.1) {
    warnings.emplace_back(
        "the receive image is unknown: thermal noise is below the quantisation noise");
  }
  if (node_calibration.unsettled_us > 0) {
    warnings.push_back(
        fmt::format("the amplifier is still settling {0:.0f} us into a burst: raise radio.pad_us "
                    "by at least {0:.0f}",
                    std::ceil(node_calibration.unsettled_us)));
  }
  if (!node_calibration.link) return warnings;
  const LinkCalibration& link = *node_calibration.link;
  if (link.effective_snr_db < 5) {
    warnings.push_back(
        fmt::format("effective SNR is {:.1f} dB, which limits the NMSE of the sum: raise "
                    "tx_gain_db or move the device",
                    link.effective_snr_db));
  }
  // Fading moves the phase too, and the devices predict it.
  if (link.is_fading()) {
    if (compute_aging_error(link, settings) > 0.02) {
      warnings.push_back(
          fmt::format("Doppler spread is {:.0f} Hz: reduce radio.lead_ms, raise phy.sample_rate, "
                      "or reduce motion near the antennas",
                      link.doppler_hz));
    }
    return warnings;
  }
  if (!settings.has_free_clocks &&
      std::abs(link.carrier_hz.value) > 1 + 4 * link.carrier_hz.uncertainty) {
    warnings.push_back(fmt::format(
        R"(carrier offset is {:.1f} Hz: check the reference clock, or use clock.source = "free")",
        link.carrier_hz.value));
  }
  // A precoder is used a few milliseconds after its pilot, and sooner with free clocks.
  for (const ChannelStability& point : link.stability) {
    if (point.lead_ms > (settings.has_free_clocks ? 2.5 : 6) || point.phase_deg.value < 10)
      continue;
    warnings.push_back(
        fmt::format("phase drifts by {:.0f} degrees RMS in {:.1f} ms: reduce radio.lead_ms, reduce "
                    "motion near the antennas, or use a more stable oscillator",
                    point.phase_deg.value, point.lead_ms));
    break;
  }
  return warnings;
}

std::vector<std::string> compare_calibrations(const NodeCalibration& stored,
                                              const NodeCalibration& current,
                                              const protocol::ProtocolSettings& settings) {
  const double tolerance = db_to_amplitude(-50);
  std::vector<std::string> warnings;
  const auto compare = [&](const IqImpairments& a, const IqImpairments& b, const char* direction) {
    if (differs_significantly(a.image, b.image, tolerance)) {
      warnings.push_back(fmt::format("the residual {} image would be {:.0f} dBc", direction,
                                     amplitude_to_db(std::abs(a.image.value - b.image.value))));
    }
    if (differs_significantly(a.offset, b.offset, tolerance * std::sqrt(phy::kPeakPower))) {
      warnings.push_back(fmt::format("the residual {} offset would be {:.0f} dBc", direction,
                                     offset_to_dbc(a.offset.value - b.offset.value)));
    }
  };
  compare(stored.tx, current.tx, "transmit");
  compare(stored.rx, current.rx, "receive");
  if (std::abs(stored.rx_gain_db - current.rx_gain_db) > 10) {
    warnings.push_back(fmt::format("the optimal receive gain is now {:g} dB", current.rx_gain_db));
  }
  if (!stored.link || !current.link) return warnings;
  const double round_trip_change_ns =
      current.link->round_trip_ns.value - stored.link->round_trip_ns.value;
  if (std::abs(round_trip_change_ns) * 1e-9 * settings.sample_rate >
      settings.numerology.get_cp_length()) {
    warnings.push_back(
        fmt::format("the round-trip time has changed by {:.0f} ns", round_trip_change_ns));
  }
  const std::optional<ReciprocityEstimate>& a = stored.link->ratio;
  const std::optional<ReciprocityEstimate>& b = current.link->ratio;
  if (!a || !b) return warnings;
  const double shape_change = compute_shape_change(settings.numerology, *a, *b);
  if (shape_change > 0.02 + 3 * std::hypot(a->uncertainty, b->uncertainty)) {
    warnings.push_back(fmt::format("the shape of the reciprocity ratio has changed by {:.0f}%",
                                   100 * shape_change));
  }
  return warnings;
}

}  // namespace airsum::calibration
