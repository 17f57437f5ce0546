// A node transmits two tones near its carrier, then one tone at a low and at a high power. The
// image of each of the two tones is adjacent to the other, and the LO leakage lies between them, so
// the tones also measure the channel at those frequencies.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "calibration/measurements.hpp"
#include "core/error.hpp"
#include "core/vectors.hpp"
#include "dsp/fft.hpp"

namespace airsum::calibration {
namespace {

using Complex = std::complex<double>;

constexpr int kUpperToneBin = 4;
constexpr int kLowerToneBin = -6;
constexpr int kTwoTonePeriods = 40;
constexpr int kLowTonePeriods = 22;
constexpr int kHighTonePeriods = 2;
constexpr double kLowTonePower = phy::kPeakPower / 4;
constexpr Tick kLowToneFirstPeriod = kTwoTonePeriods;
constexpr Tick kHighToneFirstPeriod = kLowToneFirstPeriod + kLowTonePeriods;
constexpr Tick kTestBurstPeriods = kHighToneFirstPeriod + kHighTonePeriods;

constexpr int kMinBursts = 6;
constexpr int kMaxBursts = 160;
constexpr double kTargetVarianceDb = -68;
const double kTwoToneAmplitude = std::sqrt(phy::kPeakPower / 2);

std::vector<Sample> make_test_burst(int fft_size) {
  std::vector<Sample> burst(kTestBurstPeriods * fft_size);
  for (Tick n = 0; n < std::ssize(burst); ++n) {
    const Tick period = n / fft_size;
    const double cycles = static_cast<double>(n % fft_size) / fft_size;
    const auto amplitude = static_cast<float>(
        period < kLowToneFirstPeriod
            ? kTwoToneAmplitude
            : std::sqrt(period < kHighToneFirstPeriod ? kLowTonePower : kHighTonePower));
    burst[n] =
        amplitude * (make_phasor(kUpperToneBin * cycles) +
                     (period < kLowToneFirstPeriod ? make_phasor(kLowerToneBin * cycles) : 0));
  }
  return burst;
}

/// The amplitude of each FFT bin in one section of the burst, excluding half a period at each end.
Buffer<Sample> receive_bins(SynchronizedReceiver& receiver, Tick start, int period_count) {
  const int fft_size = receiver.transceiver.get_numerology().get_fft_size();
  const std::span samples =
      receiver.transceiver.capture_samples(start + fft_size / 2, Tick{period_count - 1} * fft_size);
  Buffer<Sample> sum(fft_size, Sample());
  Buffer<Sample> bins(fft_size);
  for (std::size_t first = 0; first < samples.size(); first += fft_size) {
    add_scaled(as_interleaved_floats(sum), as_interleaved_floats(samples.subspan(first)),
               1.0F / static_cast<float>(samples.size()));
  }
  dsp::Fft(fft_size).transform_forward(sum, bins);
  return bins;
}

/// The gain over the start of the two tones, relative to its final value.
class SettlingProfile {
 public:
  /// Skips the transient of the channel and of the timing error.
  static constexpr Tick kFirstTick = 8;
  static constexpr Tick kBlockTicks = 32;
  static constexpr std::size_t kBlockCount = 64;

  /// `samples` start at kFirstTick. `bins` and `noise` are those of the settled tones.
  void add_burst(std::span<const Sample> samples, std::span<const Sample> bins, double noise) {
    constexpr std::size_t kSettledBlockCount = 16;
    const auto fft_size = static_cast<double>(bins.size());
    std::array<Complex, kBlockCount> products{};
    std::array<double, kBlockCount> energies{};
    for (std::size_t n = 0; n < samples.size(); ++n) {
      const double cycles = static_cast<double>(n + kFirstTick) / fft_size;
      const Sample expected =
          bins[kUpperToneBin] * make_phasor(kUpperToneBin * cycles) +
          bins[bins.size() + kLowerToneBin] * make_phasor(kLowerToneBin * cycles);
      products[n / kBlockTicks] += samples[n] * std::conj(expected);
      energies[n / kBlockTicks] += std::norm(expected);
    }
    const Complex settled = std::reduce(products.end() - kSettledBlockCount, products.end());
    const Complex derotation = std::polar(1.0, -std::arg(settled));
    const double sample_noise = noise * fft_size * (kTwoTonePeriods - 1) + 1e-30;
    for (std::size_t block = 0; block < kBlockCount; ++block) {
      gains_[block] += (products[block] * derotation).real() / sample_noise;
      weights_[block] += energies[block] / sample_noise;
    }
  }

  /// Returns the end of the first run of blocks whose gain is significantly off.
  [[nodiscard]] Tick find_settled_tick() const {
    constexpr double kTolerance = 0.03;
    Tick count = 0;
    while (std::cmp_less(count, kBlockCount) && std::abs(gains_[count] / weights_[count] - 1) >
                                                    kTolerance + 3 / std::sqrt(weights_[count]))
      ++count;
    return count == 0 ? 0 : kFirstTick + count * kBlockTicks;
  }

 private:
  std::array<double, kBlockCount> gains_{};
  std::array<double, kBlockCount> weights_{};
};

/// Inverse-variance weighted sums of the readings.
struct ToneAccumulator {
  double weight = 0;
  Complex image;
  Complex leakage;
  double gain_weight = 0;
  double gain = 0;
  SettlingProfile settling;

  void add_burst(SynchronizedReceiver& receiver, Tick start) {
    const int fft_size = receiver.transceiver.get_numerology().get_fft_size();
    const std::vector head(std::from_range,
                           receiver.transceiver.capture_samples(
                               start + SettlingProfile::kFirstTick,
                               SettlingProfile::kBlockCount * SettlingProfile::kBlockTicks));
    const Buffer<Sample> bins = receive_bins(receiver, start, kTwoTonePeriods);
    const double low_amplitude = std::abs(receive_bins(
        receiver, start + kLowToneFirstPeriod * fft_size, kLowTonePeriods)[kUpperToneBin]);
    const double high_amplitude = std::abs(receive_bins(
        receiver, start + kHighToneFirstPeriod * fft_size, kHighTonePeriods)[kUpperToneBin]);
    if (receiver.transceiver.consume_saturation_flag() ||
        receiver.transceiver.has_capture_fault() || low_amplitude == 0)
      return;
    const auto get_bin = [&](int bin) { return Complex(bins[(bin + fft_size) % fft_size]); };
    double noise = 0;
    for (int bin = 20; bin < 60; ++bin)
      noise += (std::norm(get_bin(bin)) + std::norm(get_bin(-bin))) / 80;

    settling.add_burst(head, bins, noise);

    // Interpolate the channel linearly through the two tones.
    const auto interpolate_channel = [&](int bin) {
      return get_bin(kLowerToneBin) +
             (get_bin(kUpperToneBin) - get_bin(kLowerToneBin)) *
                 (1.0 * (bin - kLowerToneBin) / (kUpperToneBin - kLowerToneBin));
    };
    // Jitter and residual carrier offset add a variance floor that is independent of the SNR.
    const double variance = noise / std::norm(interpolate_channel(0)) + db_to_power(-64);
    weight += 1 / variance;
    image += (get_bin(-kUpperToneBin) / interpolate_channel(-kUpperToneBin) +
              get_bin(-kLowerToneBin) / interpolate_channel(-kLowerToneBin)) /
             (2 * variance);
    leakage += kTwoToneAmplitude * get_bin(0) / interpolate_channel(0) / variance;

    const double gain_variance = noise * (kTwoTonePeriods - 1) / 2 *
                                 (1 / (high_amplitude * high_amplitude) +
                                  1 / (low_amplitude * low_amplitude * (kLowTonePeriods - 1)));
    gain_weight += 1 / gain_variance;
    gain +=
        high_amplitude / low_amplitude * std::sqrt(kLowTonePower / kHighTonePower) / gain_variance;
  }
};

/// Two neighbouring devices add diversity if the link to the server is in a fade. Simulated time
/// requires the server to be last.
std::vector<int> select_receivers(int sender_id, int node_count) {
  std::vector<int> receiver_ids;
  for (int step = 1; step < node_count && receiver_ids.size() < (sender_id == 0 ? 3U : 2U);
       ++step) {
    if ((sender_id + step) % node_count != 0)
      receiver_ids.push_back((sender_id + step) % node_count);
  }
  if (sender_id != 0) receiver_ids.push_back(0);
  return receiver_ids;
}

}  // namespace

void measure_transmitter(CalibrationSession& session, int sender_id, NodeCalibration& node) {
  const std::vector receiver_ids = select_receivers(sender_id, session.get_node_count());
  std::vector<double> rx_gains_db(receiver_ids.size());
  std::ranges::transform(receiver_ids, rx_gains_db.begin(),
                         [&](int node_id) { return session.get_radio(node_id).get_rx_gain_db(); });
  std::map mappings = session.synchronize(sender_id, receiver_ids);
  // Exclude a receiver whose gain the search lowered: its DC calibration is invalid at that gain.
  for (std::size_t i = 0; i < receiver_ids.size(); ++i) {
    if (session.get_radio(receiver_ids[i]).get_rx_gain_db() == rx_gains_db[i]) continue;
    session.get_radio(receiver_ids[i]).set_rx_gain_db(rx_gains_db[i]);
    mappings.erase(receiver_ids[i]);
  }

  const std::vector burst = make_test_burst(session.settings.numerology.get_fft_size());
  ToneAccumulator readings;
  for (int n = 0;
       n < kMaxBursts && (n < kMinBursts || readings.weight * db_to_power(kTargetVarianceDb) < 1);
       ++n) {
    readings = session.retry_on_fault([&] {
      const Tick start = session.get_next_start_tick(session.get_radio(sender_id));
      session.get_radio(sender_id).send(start, burst, false);
      ToneAccumulator updated = readings;
      for (const int receiver_id : receiver_ids) {
        if (!mappings.contains(receiver_id)) continue;
        SynchronizedReceiver receiver(session, receiver_id, mappings.at(receiver_id));
        updated.add_burst(receiver, start);
      }
      return updated;
    });
  }
  if (!(readings.weight > 1e3)) {
    throw RunError(
        fmt::format("the test tones of {} were saturated or below an accumulated SNR of 30 dB at "
                    "every receiver",
                    hw::format_node_name(sender_id)));
  }
  const double deviation = 1 / std::sqrt(readings.weight);
  node.tx = {{readings.image / readings.weight, deviation / std::numbers::sqrt2},
             {readings.leakage / readings.weight, kTwoToneAmplitude * deviation}};
  node.unsettled_us = 1e6 * static_cast<double>(readings.settling.find_settled_tick()) /
                      session.settings.sample_rate;
  node.compression_db = {-amplitude_to_db(readings.gain / readings.gain_weight),
                         amplitude_to_db(1 + 1 / std::sqrt(readings.gain_weight))};
  session.get_radio(sender_id).apply_calibration(node, session.settings.sample_rate,
                                                 session.settings.numerology);
}

}  // namespace airsum::calibration
