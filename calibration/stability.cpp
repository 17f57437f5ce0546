// The server transmits bursts of its pilot, and each device samples the channel at regular
// intervals.

#include <algorithm>

#include "calibration/measurements.hpp"
#include "phy/reciprocity_estimator.hpp"
#include "phy/sounding.hpp"

namespace airsum::calibration {
namespace {

constexpr double kBurstMs = 10;
constexpr double kSpacingMs = 0.25;
constexpr std::array kLeadsMs{0.5, 1.0, 2.0, 5.0, 10.0, 20.0};

struct PilotMeasurement {
  Tick tick;
  phy::Spectrum received;
};

/// One device's channel over time, as the complex logarithm of each reading relative to the first.
class ChannelTrace {
 public:
  void add_burst(const phy::Numerology& numerology, std::span<const PilotMeasurement> readings) {
    if (!reference_)
      reference_ = phy::estimate_channel(numerology, average_readings(readings.first(4), nullptr),
                                         phy::get_pilot(numerology, 0));
    phy::Spectrum expected =
        phy::multiply_elementwise(reference_->response, phy::get_pilot(numerology, 0));
    phy::apply_delay(numerology, expected, delays_.empty() ? 0 : delays_.back());
    std::vector<Sample> derotations;
    for (const PilotMeasurement& reading : readings) {
      std::complex<double> value =
          std::log(phy::estimate_complex_gain(reading.received, expected) + 1e-30);
      const double predicted_phase =
          log_responses_.empty()
              ? 0
              : log_responses_.rbegin()->second.imag() +
                    get_phase_slope() *
                        static_cast<double>(reading.tick - log_responses_.rbegin()->first);
      value.imag(predicted_phase + std::remainder(value.imag() - predicted_phase, kTwoPi));
      log_responses_[reading.tick] = value;
      derotations.push_back(make_phasor(-value.imag() / kTwoPi));
    }
    const phy::ChannelEstimate burst_estimate = phy::estimate_channel(
        numerology, average_readings(readings, derotations.data()), phy::get_pilot(numerology, 0));
    phase_variances_.push_back(
        burst_estimate.noise_variance * static_cast<double>(readings.size()) /
        (2 * numerology.get_active_subcarrier_count() * burst_estimate.get_mean_power()));
    phy::ReciprocityEstimator fit(numerology, phy::make_unit_response(numerology));
    fit.add_measurement(burst_estimate, *reference_);
    delays_.push_back(fit.estimate_coefficients().delay_ticks);
    center_ticks_.push_back(static_cast<double>(readings.front().tick + readings.back().tick) / 2);
  }

  /// In radians per tick. The phase is a random walk, so its end points are a sufficient statistic.
  [[nodiscard]] double get_phase_slope() const {
    const auto& [first_tick, first] = *log_responses_.begin();
    const auto& [last_tick, last] = *log_responses_.rbegin();
    return log_responses_.size() < 8
               ? 0
               : (last - first).imag() / static_cast<double>(last_tick - first_tick);
  }

  [[nodiscard]] double get_duration_ticks() const {
    return static_cast<double>(log_responses_.rbegin()->first - log_responses_.begin()->first);
  }

  /// Timing drift of the server's pilot, in ticks per tick.
  [[nodiscard]] ScalarEstimate estimate_timing_drift() const {
    std::vector<double> drifts;
    for (std::size_t n = 0, half = delays_.size() / 2; n < half; ++n) {
      drifts.push_back((delays_[n + half] - delays_[n]) /
                       (center_ticks_[n + half] - center_ticks_[n]));
    }
    return estimate_mean(drifts);
  }

  /// Returns the longest lag up to `lag_ticks` at which enough pairs of readings exist. The gaps
  /// between the bursts follow the host's timing, so only a lag within a burst is certain to have
  /// them.
  [[nodiscard]] Tick find_measured_lag(Tick lag_ticks, Tick spacing_ticks) const {
    constexpr int kMinPairCount = 16;
    const auto has_partner = [&](const auto& entry) {
      return log_responses_.contains(entry.first + lag_ticks);
    };
    while (lag_ticks > spacing_ticks &&
           std::ranges::count_if(log_responses_, has_partner) < kMinPairCount)
      lag_ticks -= spacing_ticks;
    return lag_ticks;
  }

  /// In cycles per tick. It uses only the magnitude, which no oscillator affects: under Clarke's
  /// model its relative change over a time t has a mean square of (pi f t)^2.
  [[nodiscard]] double estimate_doppler(Tick max_lag_ticks, Tick spacing_ticks) const {
    constexpr double kSufficientChange = 0.01;
    const double noise = compute_magnitude_change(spacing_ticks);
    double doppler = 0;
    for (Tick lag_ticks = 2 * spacing_ticks; lag_ticks <= max_lag_ticks; lag_ticks *= 2) {
      const double change = compute_magnitude_change(lag_ticks) - noise;
      if (change < noise) continue;
      doppler = std::sqrt(change / static_cast<double>(lag_ticks * lag_ticks -
                                                       spacing_ticks * spacing_ticks)) /
                std::numbers::pi;
      if (change > kSufficientChange) break;
    }
    return doppler;
  }

  [[nodiscard]] ChannelStability estimate_stability(Tick lag_ticks, Tick spacing_ticks) const {
    double phase = 0;
    double gain = 0;
    double pair_count = 0;
    for (const auto& [tick, value] : log_responses_) {
      const auto later = log_responses_.find(tick + lag_ticks);
      if (later == log_responses_.end()) continue;
      phase += std::pow(
          (later->second - value).imag() - get_phase_slope() * static_cast<double>(lag_ticks), 2);
      gain += std::pow((later->second - value).real(), 2);
      ++pair_count;
    }
    const double noise = 2 * estimate_mean(phase_variances_).value;
    // Overlapping pairs are correlated, which reduces the effective sample count.
    const double error =
        std::sqrt(2 * static_cast<double>(lag_ticks) /
                  (std::max(pair_count, 1.0) * static_cast<double>(spacing_ticks)));
    const auto estimate_rms = [&](double sum, double unit) {
      const double total = sum / std::max(pair_count, 1.0);
      const double excess = std::max(total - noise, 0.0);
      return ScalarEstimate{unit * std::sqrt(excess),
                            unit * (std::sqrt(excess + error * total) - std::sqrt(excess))};
    };
    return {0, estimate_rms(phase, radians_to_degrees(1)),
            estimate_rms(gain, amplitude_to_db(std::numbers::e))};
  }

 private:
  [[nodiscard]] double compute_magnitude_change(Tick lag_ticks) const {
    double change = 0;
    double power = 1e-30;
    for (const auto& [tick, value] : log_responses_) {
      const auto later = log_responses_.find(tick + lag_ticks);
      if (later == log_responses_.end()) continue;
      change += std::pow(std::exp(later->second.real()) - std::exp(value.real()), 2);
      power += std::exp(2 * value.real());
    }
    return change / power;
  }

  static phy::Spectrum average_readings(std::span<const PilotMeasurement> readings,
                                        const Sample* derotations) {
    phy::Spectrum sum(readings.front().received.size());
    for (std::size_t n = 0; n < readings.size(); ++n) {
      const Sample factor =
          (derotations == nullptr ? 1 : derotations[n]) / static_cast<float>(readings.size());
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * readings[n].received[i];
    }
    return sum;
  }

  std::optional<phy::ChannelEstimate> reference_;
  std::map<Tick, std::complex<double>> log_responses_;
  // One entry per burst.
  std::vector<double> phase_variances_;  ///< Phase variance of one reading
  std::vector<double> delays_;
  std::vector<double> center_ticks_;
};

std::vector<std::vector<PilotMeasurement>> measure_burst(CalibrationSession& session,
                                                         std::span<const LinkTiming> link_timings,
                                                         Tick spacing_ticks, Tick reading_count) {
  const phy::Numerology& numerology = session.settings.numerology;
  const int fft_size = numerology.get_fft_size();
  phy::Transceiver server(numerology, session.get_radio(0));
  const Tick burst_ticks = (reading_count - 1) * spacing_ticks + Tick{2} * fft_size;
  const Tick first_tick =
      (floor_div(session.get_next_start_tick(session.get_radio(0)), spacing_ticks) + 2) *
      spacing_ticks;
  server.begin_burst(first_tick - fft_size / 2);
  server.append_repeated_symbol(phy::get_pilot(numerology, 0), fft_size / 2, burst_ticks);
  server.end_burst();
  std::vector<std::vector<PilotMeasurement>> readings(link_timings.size());
  for (std::size_t k = 0; k < link_timings.size(); ++k) {
    SynchronizedReceiver receiver(session, link_timings[k].device_id.get_number(),
                                  link_timings[k].clock_mapping);
    for (Tick tick = first_tick; tick < first_tick + reading_count * spacing_ticks;
         tick += spacing_ticks) {
      readings[k].push_back({tick, receiver.transceiver.receive_averaged_symbol(tick, 1)});
    }
  }
  // Simulated radios release past bursts only when the server captures.
  server.capture_samples(first_tick + burst_ticks + fft_size, 1);
  return readings;
}

}  // namespace

void measure_oscillators(CalibrationSession& session, std::span<LinkTiming> link_timings,
                         std::span<LinkCalibration> links, double duration_ms) {
  const phy::Numerology& numerology = session.settings.numerology;
  const int fft_size = numerology.get_fft_size();
  const double sample_rate = session.settings.sample_rate;
  const Tick spacing_ticks =
      fft_size * std::max<Tick>(std::llround(kSpacingMs * 1e-3 * sample_rate / fft_size), 1);
  const Tick reading_count = std::max<Tick>(
      std::min<Tick>(ms_to_ticks(kBurstMs, sample_rate), 200'000) / spacing_ticks, 8);
  const Tick burst_count =
      std::max<Tick>(ms_to_ticks(duration_ms, sample_rate) / (reading_count * spacing_ticks), 4);
  std::vector<ChannelTrace> traces(link_timings.size());
  for (Tick n = 0; n < burst_count; ++n) {
    const auto readings = session.retry_on_fault(
        [&] { return measure_burst(session, link_timings, spacing_ticks, reading_count); });
    for (std::size_t k = 0; k < traces.size(); ++k) traces[k].add_burst(numerology, readings[k]);
  }

  for (std::size_t k = 0; k < traces.size(); ++k) {
    const ChannelTrace& trace = traces[k];
    LinkCalibration& link = links[k];
    Tick lag_ticks = 0;
    for (const double lead_ms : kLeadsMs) {
      const Tick next = trace.find_measured_lag(
          spacing_ticks *
              std::llround(lead_ms * 1e-3 * sample_rate / static_cast<double>(spacing_ticks)),
          spacing_ticks);
      if (next <= lag_ticks) continue;
      link.stability.push_back(trace.estimate_stability(lag_ticks = next, spacing_ticks));
      link.stability.back().lead_ms = 1e3 * static_cast<double>(lag_ticks) / sample_rate;
    }
    link.doppler_hz =
        sample_rate * trace.estimate_doppler((reading_count - 1) * spacing_ticks, spacing_ticks);
    const double corrected_frequency = link_timings[k].clock_mapping.cfo;
    const double phase_drift_cycles =
        link.stability.back().phase_deg.value / 360 *
        std::sqrt(trace.get_duration_ticks() / static_cast<double>(lag_ticks));
    link.carrier_hz = {-(corrected_frequency + trace.get_phase_slope() / kTwoPi) * sample_rate,
                       phase_drift_cycles / trace.get_duration_ticks() * sample_rate};
    const ScalarEstimate timing_drift = trace.estimate_timing_drift();
    link.clock_ppm = {1e6 * (timing_drift.value -
                             corrected_frequency / session.settings.get_normalized_carrier()),
                      1e6 * timing_drift.uncertainty};
    if (!session.settings.has_free_clocks) continue;
    SynchronizedReceiver receiver(session, link_timings[k].device_id.get_number(),
                                  link_timings[k].clock_mapping);
    receiver.corrected_radio.apply_correction(receiver.corrected_radio.get_time_ticks(), 0,
                                              trace.get_phase_slope() / kTwoPi);
    link_timings[k].clock_mapping = receiver.corrected_radio.clock_mapping;
  }
}

}  // namespace airsum::calibration
