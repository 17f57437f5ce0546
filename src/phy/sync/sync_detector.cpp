#include "phy/sync/sync_detector.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "dsp/rotation.hpp"
#include "phy/sounding.hpp"

namespace airsum::phy {
namespace {

constexpr int kWindowPeriods = 8;
/// In units of one period's noise power. The false-alarm probability is a few in 1e9 per
/// hypothesis.
constexpr double kDetectionThreshold = 36;

Tick get_window_ticks(const Numerology& numerology) {
  return Tick{kWindowPeriods} * numerology.get_fft_size();
}
Tick get_sync_part_ticks(const Numerology& numerology) {
  return Tick{kSyncPeriods} * numerology.get_fft_size();
}

const Spectrum& get_detection_preamble(const Numerology& numerology) {
  return get_pilot(numerology, kSyncPilot);
}
const Spectrum& get_timing_preamble(const Numerology& numerology) {
  return get_pilot(numerology, kSyncPilot + 1);
}

/// output[i] = spectrum[first_bin + i] * conj(reference[i]), with bins modulo the FFT size.
void correlate_sideband(std::span<const Sample> spectrum, int first_bin,
                        std::span<const Sample> reference, Sample* output) {
  std::size_t bin = first_bin & (spectrum.size() - 1);
  while (!reference.empty()) {
    const std::size_t count = std::min(reference.size(), spectrum.size() - bin);
    for (std::size_t i = 0; i < count; ++i) output[i] = spectrum[bin + i] * std::conj(reference[i]);
    reference = reference.subspan(count);
    output += count;
    bin = 0;
  }
}

/// The periodogram peak of `values`, in cycles per value, searched within 1/16 of zero.
double estimate_frequency(std::span<const std::complex<double>> values) {
  const auto compute_power = [&](double frequency) {
    const std::complex<double> step = std::polar(1.0, kTwoPi * frequency);
    std::complex<double> sum;
    for (const std::complex<double> value : values) sum = sum * step + value;
    return std::norm(sum);
  };
  double best = 0;
  for (const double spacing : {1.0 / 256, 1.0 / 4096, 1.0 / 65'536}) {
    std::pair<double, double> peak{-1, 0};
    for (int i = -16; i <= 16; ++i)
      peak = std::max(peak, {compute_power(best + i * spacing), best + i * spacing});
    best = peak.second;
  }
  return best;
}

}  // namespace

void send_sync_burst(Transceiver& transceiver, Tick start) {
  const Numerology& numerology = transceiver.get_numerology();
  const Tick part_ticks = get_sync_part_ticks(numerology);
  Packet packet;
  boost::endian::store_big_s64(packet.data(), start + part_ticks);
  transceiver.begin_burst(start);
  transceiver.append_repeated_symbol(get_detection_preamble(numerology), 0, part_ticks);
  transceiver.append_repeated_symbol(get_timing_preamble(numerology), 0, part_ticks);
  transceiver.append_repeated_symbol(PacketCodec(numerology).encode(packet), 0, part_ticks);
  transceiver.end_burst();
}

SyncDetector::SyncDetector(const Numerology& numerology, hw::Radio& radio,
                           double normalized_carrier, double max_cfo)
    : numerology_(numerology),
      raw_transceiver_(numerology, radio),
      corrected_radio_(radio, normalized_carrier),
      corrected_transceiver_(numerology, corrected_radio_),
      codec_(numerology),
      max_cfo_(max_cfo),
      fft_(numerology.get_fft_size()),
      window_(get_window_ticks(numerology)),
      spectra_{Buffer<Sample>(window_.size()), Buffer<Sample>(window_.size())},
      profiles_(window_.size()) {}

void SyncDetector::start_search(Tick tick) {
  window_start_ = tick;
  has_candidate_peak_ = false;
}

Tick SyncDetector::get_next_event_tick() const {
  return window_start_ + get_window_ticks(numerology_) +
         (has_candidate_peak_
              ? 3 * get_sync_part_ticks(numerology_) + Tick{2} * numerology_.get_fft_size()
              : 0);
}

std::optional<SyncResult> SyncDetector::process_window() {
  std::optional<SyncResult> result;
  if (std::exchange(has_candidate_peak_, false)) {
    result = acquire_sync(window_start_ + get_window_ticks(numerology_));
  } else {
    has_candidate_peak_ = find_peak(window_start_).peak_to_noise_ratio > kDetectionThreshold;
  }
  if (raw_transceiver_.consume_saturation_flag() &&
      raw_transceiver_.change_gain(kSaturatedPilotStepDb))
    has_candidate_peak_ = false;
  // Every second window is searched, so the window after the first that overlaps a burst is inside
  // it.
  if (!has_candidate_peak_)
    window_start_ +=
        result ? 3 * get_sync_part_ticks(numerology_) : 2 * get_window_ticks(numerology_);
  if (raw_transceiver_.has_capture_fault() || corrected_transceiver_.has_capture_fault()) {
    raw_transceiver_.consume_fault();
    corrected_transceiver_.consume_fault();
    start_search(raw_transceiver_.get_radio().get_time_ticks());
  }
  return result;
}

double SyncDetector::transform_window(Tick start) {
  const int fft_size = numerology_.get_fft_size();
  std::ranges::copy(raw_transceiver_.capture_samples(start, std::ssize(window_)), window_.begin());
  double energy = 0;
  for (Buffer<Sample>& spectra : spectra_) {
    for (std::size_t first = 0; first < window_.size(); first += fft_size) {
      fft_.transform_forward(std::span(window_).subspan(first), std::span(spectra).subspan(first));
    }
    for (const Sample value : spectra) energy += std::norm(value);
    dsp::rotate_phase(window_, 0, -0.5 / fft_size);
  }
  return energy / static_cast<double>(2 * window_.size()) *
         numerology_.get_active_subcarrier_count();
}

SyncDetector::Peak SyncDetector::find_peak(Tick start) {
  const double noise_power = transform_window(start);
  const int fft_size = numerology_.get_fft_size();
  const int width = numerology_.get_active_subcarrier_count() / 2;
  const Spectrum& preamble = get_detection_preamble(numerology_);
  // The CFO is searched in steps of half a subcarrier.
  const int step_count = static_cast<int>(std::ceil(2 * max_cfo_ * fft_size));

  Peak best;
  dsp::FftArray<kMaxFftSize> bins{};
  std::array<float, kMaxFftSize> delay_power_storage;
  const std::span delay_powers = std::span(delay_power_storage).first(fft_size);
  for (int step = -step_count; step <= step_count; ++step) {
    std::ranges::fill(delay_powers, 0);
    for (std::size_t first = 0; first < window_.size(); first += fft_size) {
      const std::span spectrum = std::span(spectra_[step & 1]).subspan(first, fft_size);
      correlate_sideband(spectrum, fft_size - width + (step >> 1), std::span(preamble).first(width),
                         &bins[fft_size - width]);
      correlate_sideband(spectrum, 1 + (step >> 1), std::span(preamble).last(width), &bins[1]);
      const std::span profile = std::span(profiles_).subspan(first);
      fft_.transform_inverse(bins, profile);
      for (int delay = 0; delay < fft_size; ++delay)
        delay_powers[delay] += std::norm(profile[delay]);
    }
    const auto delay =
        static_cast<int>(std::ranges::max_element(delay_powers) - delay_powers.begin());
    if (!(delay_powers[delay] / noise_power > best.peak_to_noise_ratio)) continue;
    // The peak's phase advances between periods by the residual CFO.
    Sample phase_step;
    for (std::size_t index = fft_size + delay; index < profiles_.size(); index += fft_size) {
      phase_step += profiles_[index] * std::conj(profiles_[index - fft_size]);
    }
    best = {delay_powers[delay] / noise_power,
            step_count == 0 ? 0 : (0.5 * step + std::arg(phase_step) / kTwoPi) / fft_size, delay};
  }
  return best;
}

std::optional<SyncResult> SyncDetector::acquire_sync(Tick start) {
  const Peak peak = find_peak(start);
  if (peak.peak_to_noise_ratio <= kDetectionThreshold) return std::nullopt;
  // Tick 0 of the corrected radio is now the start of one period of the detection preamble.
  corrected_radio_.clock_mapping = {0, start + peak.delay_ticks, 0, 0, peak.cfo};
  const int fft_size = numerology_.get_fft_size();
  std::vector<Spectrum> periods;
  periods.reserve(2UZ * kSyncPeriods);
  for (int n = 0; n < 2 * kSyncPeriods; ++n) {
    periods.push_back(corrected_transceiver_.receive_averaged_symbol(Tick{n} * fft_size, 1));
  }
  const Spectrum response =
      estimate_channel(numerology_, corrected_transceiver_.receive_averaged_symbol(0, 4),
                       get_detection_preamble(numerology_))
          .response;
  const Spectrum expected_detection =
      multiply_elementwise(response, get_detection_preamble(numerology_));
  const Spectrum expected_timing = multiply_elementwise(response, get_timing_preamble(numerology_));

  int boundary = 0;
  double cumulative_score = 0;
  double max_score = 0;
  for (int n = 0; n <= kSyncPeriods; ++n) {
    cumulative_score += std::abs(estimate_complex_gain(periods[n], expected_detection)) -
                        std::abs(estimate_complex_gain(periods[n], expected_timing));
    if (cumulative_score > max_score) boundary = n + 1;
    max_score = std::max(max_score, cumulative_score);
  }
  // After a false alarm the window may start before the burst. The next window is inside it.
  if (boundary > kSyncPeriods) return std::nullopt;
  std::vector<std::complex<double>> gains(boundary + kSyncPeriods);
  for (int n = 0; n < std::ssize(gains); ++n) {
    gains[n] =
        estimate_complex_gain(periods[n], n < boundary ? expected_detection : expected_timing);
  }
  const Tick marker_tick = Tick{boundary} * fft_size;
  if (max_cfo_ > 0)
    corrected_radio_.apply_correction(marker_tick, 0, estimate_frequency(gains) / fft_size);

  const auto channel = estimate_channel(
      numerology_, corrected_transceiver_.receive_averaged_symbol(marker_tick, kSyncPeriods),
      get_timing_preamble(numerology_));
  const auto packet =
      codec_.decode(corrected_transceiver_.receive_averaged_symbol(
                        marker_tick + get_sync_part_ticks(numerology_), kSyncPeriods),
                    channel.response);
  if (!packet || !channel.is_detected()) return std::nullopt;
  const Tick timestamp = boost::endian::load_big_s64(packet->data());
  if (std::abs(static_cast<double>(timestamp)) > 0x1p61) return std::nullopt;
  SyncResult result{corrected_radio_.clock_mapping};
  result.clock_mapping.remote_tick += timestamp - marker_tick;
  // Jitter and phase noise cause about 3 degrees of error over the preambles, and noise adds to
  // that.
  const double phase_error_cycles =
      std::hypot(3.0 / 360, 0.4 / std::sqrt(channel.peak_to_noise_ratio));
  result.frequency_variance =
      std::pow(phase_error_cycles / static_cast<double>(gains.size() * fft_size), 2);
  return result;
}

}  // namespace airsum::phy
