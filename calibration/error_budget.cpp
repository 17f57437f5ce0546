#include <algorithm>

#include "calibration/calibrate.hpp"
#include "calibration/session.hpp"
#include "protocol/schedule.hpp"

namespace airsum::calibration {
namespace {

/// Mean-square phase change (rad^2) and mean-square relative gain change.
struct MeanSquareDrift {
  double phase;
  double gain;
};

MeanSquareDrift to_mean_square_drift(const ChannelStability& point) {
  return {std::pow(degrees_to_radians(point.phase_deg.value), 2),
          std::pow(point.gain_db.value / amplitude_to_db(std::numbers::e), 2)};
}

MeanSquareDrift interpolate_drift(const LinkCalibration& link, double lag_ms) {
  const auto later = std::ranges::lower_bound(link.stability.begin() + 1, link.stability.end() - 1,
                                              lag_ms, {}, &ChannelStability::lead_ms);
  const auto earlier = later - 1;
  const double fraction =
      std::max(lag_ms - earlier->lead_ms, 0.0) / (later->lead_ms - earlier->lead_ms);
  const auto interpolate = [&](double a, double b) {
    return std::max(std::lerp(a, b, fraction), std::min(a, b));
  };
  return {interpolate(to_mean_square_drift(*earlier).phase, to_mean_square_drift(*later).phase),
          interpolate(to_mean_square_drift(*earlier).gain, to_mean_square_drift(*later).gain)};
}

/// Relative distortion power of a Gaussian signal at peak power P. A gain of 1 - a p^2 at
/// instantaneous power p gives a distortion of 84 a^2 P^4, about two thirds of it on active
/// subcarriers.
double compute_distortion(double compression_db) {
  const double a = (db_to_amplitude(4 * std::max(compression_db, 0.0)) - 1) /
                   (4 * kHighTonePower * kHighTonePower);
  // The denominator models saturation: the series holds only for small compression.
  return 56 * std::pow(a * std::pow(phy::kPeakPower, 2), 2) /
         (1 + 70 * a * std::pow(phy::kPeakPower, 2));
}

double find_min_snr(const Calibration& calibration) {
  double min_snr_db = std::numeric_limits<double>::infinity();
  for (const NodeCalibration& node : calibration.nodes) {
    if (node.link) min_snr_db = std::min(min_snr_db, node.link->effective_snr_db);
  }
  return db_to_power(min_snr_db);
}

/// From a frame's pilot to the centre of the frame that uses it.
double compute_csi_age_ms(const protocol::ProtocolSettings& settings) {
  constexpr double kFrameMs = 4;
  const auto ticks_to_ms = [&](Tick ticks) {
    return 1e3 * static_cast<double>(ticks) / settings.sample_rate;
  };
  const auto symbol_count = static_cast<Tick>(settings.get_payload_layout().get_symbol_count());
  return ticks_to_ms(protocol::get_turnaround_ticks(settings.numerology,
                                                    get_nominal_lead_ticks(settings))) +
         std::min(kFrameMs, ticks_to_ms(symbol_count * settings.numerology.get_symbol_length()));
}

}  // namespace

// The factor is a fit to loopback rounds under Rayleigh fading. A fading channel has short frames.
double compute_aging_error(const LinkCalibration& link,
                           const protocol::ProtocolSettings& settings) {
  constexpr double kErrorPerSquaredCycle = 1.5;
  constexpr int kFrameSymbolCount = 12;
  const Tick age_ticks =
      protocol::get_turnaround_ticks(settings.numerology, get_nominal_lead_ticks(settings)) +
      Tick{kFrameSymbolCount} * settings.numerology.get_symbol_length();
  const double cycles = link.doppler_hz * static_cast<double>(age_ticks) / settings.sample_rate;
  return std::min(kErrorPerSquaredCycle * cycles * cycles, 1.0);
}

ErrorBudget predict_error_budget(const Calibration& calibration,
                                 const protocol::ProtocolSettings& settings) {
  const auto device_count = static_cast<double>(calibration.nodes.size() - 1);
  const bool is_iq_mapping = settings.mapping == phy::Mapping::iq;
  // The real mapping discards the quadrature half of a circularly symmetric error.
  const double retained_fraction = is_iq_mapping ? 1 : 0.5;
  const double min_snr = find_min_snr(calibration);
  const double age_ms = compute_csi_age_ms(settings);
  // The mean of the smallest of several fading powers is the inverse of the sum of their inverses.
  double inverse_snr = 0;
  for (const NodeCalibration& node : calibration.nodes) {
    if (node.link && node.link->is_fading())
      inverse_snr += db_to_power(-node.link->effective_snr_db);
  }

  ErrorBudget budget;
  budget.noise = retained_fraction * std::max(1 / min_snr, inverse_snr) / device_count *
                 db_to_power(settings.timer_step_db / 2);
  for (const NodeCalibration& node : calibration.nodes) {
    if (!node.link) continue;
    const LinkCalibration& link = *node.link;
    const double snr = db_to_power(link.effective_snr_db);
    budget.noise += link.null_error / device_count;
    // Distortion follows the transmit power, which the inversion of nulls raises, and arrives with
    // the channel's mean gain.
    const double inversion_loss = db_to_power(link.snr_db.value) / snr;
    // The polynomials describe a selective response to about -40 dB, which inversion amplifies too.
    constexpr double kResponseModelError = 1e-4;
    budget.noise += retained_fraction * kResponseModelError * (inversion_loss - 1) / device_count;
    const double power_fraction = min_snr / snr;
    budget.amplifier +=
        retained_fraction * inversion_loss *
        (compute_distortion(node.compression_db.value) * std::pow(power_fraction, 4)) /
        device_count;
    if (link.is_fading()) {
      budget.phase += 2 * retained_fraction * compute_aging_error(link, settings) / device_count;
      continue;
    }
    double phase = interpolate_drift(link, age_ms).phase;
    // A long sounding averages out half of the jitter. With a shared reference, any carrier offset
    // is uncorrected.
    if (!settings.has_free_clocks) {
      phase += std::pow(kTwoPi * link.carrier_hz.value * age_ms * 1e-3, 2) -
               interpolate_drift(link, 0).phase / 3;
    }
    budget.phase +=
        (interpolate_drift(link, age_ms).gain + (is_iq_mapping ? phase : 0.75 * phase * phase)) /
        device_count;
  }
  return budget;
}

ScalarEstimate compute_optimal_tx_gain_change(const Calibration& calibration, int node_id) {
  const NodeCalibration& node_calibration = calibration.nodes.at(node_id);
  const auto device_count = static_cast<double>(calibration.nodes.size() - 1);
  // The server's pilots and packets tolerate far more distortion than the analog sum does.
  const double noise =
      node_calibration.link
          ? 1 / (device_count * db_to_power(node_calibration.link->effective_snr_db))
          : 1 / find_min_snr(calibration);
  // Relative noise is inversely proportional to transmit power, and distortion grows with its
  // fourth power.
  const auto compute_change_db = [&](double compression_db) {
    return std::clamp(power_to_db(noise / (4 * compute_distortion(compression_db))) / 5, -20.0,
                      20.0);
  };
  const auto [value, uncertainty] = node_calibration.compression_db;
  const double resolved_compression_db = std::max(value, uncertainty);
  return {compute_change_db(resolved_compression_db),
          compute_change_db(resolved_compression_db) -
              compute_change_db(resolved_compression_db + uncertainty)};
}

}  // namespace airsum::calibration
