// Blind receiver calibration. Thermal noise is circularly symmetric, so its correlation with its
// conjugate measures the mixer's image.

#include "calibration/measurements.hpp"

namespace airsum::calibration {
namespace {

/// Resolves an image at -66 dBc.
constexpr Tick kNoiseSampleCount = Tick{1} << 21;
constexpr Tick kNoiseCaptureSamples = 1 << 15;
/// Below this level, quantisation noise, which has no image, biases the estimate.
constexpr double kMinNoiseDbfs = -58;

struct NoiseMoments {
  double count = 0;
  std::complex<double> sum;
  std::complex<double> sum_of_squares;
  double energy = 0;

  void add_samples(std::span<const Sample> samples) {
    for (const std::complex<double> sample : samples) {
      sum += sample;
      sum_of_squares += sample * sample;
      energy += std::norm(sample);
    }
    count += static_cast<double>(samples.size());
  }

  [[nodiscard]] std::complex<double> get_mean() const { return sum / count; }
  [[nodiscard]] double get_power() const {
    return std::max(energy / count - std::norm(get_mean()), 1e-20);
  }
  [[nodiscard]] std::complex<double> estimate_image() const {
    const std::complex<double> ratio =
        (sum_of_squares / count - get_mean() * get_mean()) / get_power();
    return ratio / (1 + std::sqrt(std::max(1 - std::norm(ratio), 0.0)));
  }
};

std::vector<NoiseMoments> capture_noise(CalibrationSession& session, Tick sample_count) {
  std::vector<NoiseMoments> moments(session.get_node_count());
  std::vector<Tick> starts(session.get_node_count());
  Buffer<Sample> chunk(kNoiseCaptureSamples);
  const auto restart = [&] {
    for (int node_id = 0; node_id < session.get_node_count(); ++node_id)
      starts[node_id] = session.get_next_start_tick(session.get_radio(node_id));
  };
  restart();
  for (Tick captured_count = 0; captured_count < sample_count;
       captured_count += kNoiseCaptureSamples) {
    bool is_retry = false;
    moments = session.retry_on_fault([&] {
      if (std::exchange(is_retry, true)) restart();
      std::vector updated = moments;
      for (int node_id = 0; node_id < session.get_node_count(); ++node_id) {
        session.get_radio(node_id).capture(
            std::exchange(starts[node_id], starts[node_id] + kNoiseCaptureSamples), chunk);
        updated[node_id].add_samples(chunk);
      }
      return updated;
    });
  }
  return moments;
}

}  // namespace

void measure_receivers(CalibrationSession& session, std::span<NodeCalibration> nodes) {
  const std::vector noise_floors = capture_noise(session, kNoiseSampleCount);
  bool has_raised_gain = false;
  for (int node_id = 0; NodeCalibration& node : nodes) {
    const NoiseMoments& noise_floor = noise_floors[node_id];
    node.rx_gain_db = session.get_radio(node_id).get_rx_gain_db();
    node.noise_dbfs = {power_to_db(noise_floor.get_power()),
                       power_to_db(1 + 1 / std::sqrt(noise_floor.count))};
    node.rx.offset = {noise_floor.get_mean(),
                      std::sqrt(noise_floor.get_power() / noise_floor.count)};
    if (node.noise_dbfs.value < kMinNoiseDbfs) {
      session.get_radio(node_id).set_rx_gain_db(node.rx_gain_db + 40);
      has_raised_gain = true;
    }
    ++node_id;
  }
  const std::vector high_gain_noise =
      has_raised_gain ? capture_noise(session, kNoiseSampleCount) : noise_floors;
  for (int node_id = 0; NodeCalibration& node : nodes) {
    // If quantisation noise dominates even at the maximum gain, report the image as unknown.
    node.rx.image = power_to_db(high_gain_noise[node_id].get_power()) < kMinNoiseDbfs - 6
                        ? ComplexEstimate{0, 1}
                        : ComplexEstimate{high_gain_noise[node_id].estimate_image(),
                                          std::sqrt(0.5 / high_gain_noise[node_id].count)};
    session.get_radio(node_id).apply_calibration(node, session.settings.sample_rate,
                                                 session.settings.numerology);
    ++node_id;
  }
}

}  // namespace airsum::calibration
