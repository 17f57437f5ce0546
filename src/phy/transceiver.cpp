#include "phy/transceiver.hpp"

#include <algorithm>
#include <utility>

#include "core/vectors.hpp"
#include "dsp/interpolation.hpp"
#include "dsp/saturation.hpp"
#include "phy/analog/cyclic_shift.hpp"
#include "phy/precoder.hpp"
#include "phy/sounding.hpp"

namespace airsum::phy {
namespace {

constexpr int kPeriodsPerCapture = 64;

/// Every period of a repeated symbol has the same power, so one with twice the lower quartile holds
/// interference. Moves the others to the front of `samples`, and returns them.
std::span<const Sample> remove_jammed_periods(std::span<Sample> samples, std::size_t fft_size) {
  const std::size_t count = samples.size() / fft_size;
  if (count == 1) return samples;
  std::array<double, kPeriodsPerCapture> energies{};
  for (std::size_t n = 0; n < count; ++n)
    energies[n] = compute_energy(samples.subspan(n * fft_size, fft_size));
  std::array sorted = energies;
  std::nth_element(sorted.begin(), sorted.begin() + count / 4, sorted.begin() + count);
  std::size_t clean_count = 0;
  for (std::size_t n = 0; n < count; ++n) {
    if (energies[n] > 2 * sorted[count / 4]) continue;
    if (clean_count != n)
      std::copy_n(&samples[n * fft_size], fft_size, &samples[clean_count * fft_size]);
    ++clean_count;
  }
  return samples.first(clean_count * fft_size);
}

/// FFT plans and tables are built on first use, which must not happen between a capture and its
/// response.
void initialize_tables(const Numerology& numerology) {
  dsp::evaluate_interpolation_kernel(0);
  make_cyclic_shift(numerology, 0, 1);
  estimate_channel(numerology, get_zadoff_chu_sequence(numerology), get_pilot(numerology, 0));
}

}  // namespace

double compute_energy(std::span<const Sample> samples) {
  return compute_squared_norm(as_interleaved_floats(samples)) / kPeakPower;
}

Transceiver::Transceiver(const Numerology& numerology, hw::Radio& radio)
    : radio_(radio), ofdm_(numerology) {
  samples_.reserve(hw::kMaxChunkSamples);
  initialize_tables(numerology);
}

void Transceiver::begin_burst(Tick start) {
  samples_.clear();
  start_ = start;
  energy_ = 0;
}

std::span<Sample> Transceiver::append_samples(Tick ticks) {
  if (std::ssize(samples_) + ticks > hw::kMaxChunkSamples) end_burst(true);
  samples_.resize(samples_.size() + ticks);
  return std::span(samples_).last(ticks);
}

void Transceiver::append_repetitions(const Ofdm& ofdm, int cp_length, Tick ticks,
                                     bool is_inverted) {
  static_assert(hw::kMaxChunkSamples % kMaxFftSize == 0, "each chunk starts at the same phase");
  for (; ticks > 0; ticks -= hw::kMaxChunkSamples) {
    const std::span chunk = append_samples(std::min(ticks, hw::kMaxChunkSamples));
    ofdm.write_periodic(cp_length, chunk);
    if (is_inverted) scale_values(as_interleaved_floats(chunk), -1);
  }
}

void Transceiver::append_repeated_symbol(Ofdm& ofdm, const Spectrum& spectrum, int cp_length,
                                         Tick ticks) {
  ofdm.load_symbol(spectrum);
  append_repetitions(ofdm, cp_length, ticks, false);
}

void Transceiver::append_sounding(const Spectrum& pilot, const SoundingFormat& sounding,
                                  int participant_index) {
  ofdm_.load_symbol(pilot);
  for (int chip = 0; chip < sounding.get_chip_count(); ++chip) {
    append_repetitions(ofdm_, SoundingFormat::get_guard_ticks(get_numerology()),
                       sounding.get_chip_ticks(get_numerology()),
                       SoundingFormat::is_chip_inverted(participant_index, chip));
  }
}

double Transceiver::end_burst(bool is_continued) {
  // Slightly below the peak, so that rounding of the scaled samples cannot exceed it.
  const double max_energy = static_cast<double>(samples_.size()) * (1 - 1e-6);
  const double requested_energy = compute_energy(samples_);
  if (requested_energy > max_energy)
    scale_values(as_interleaved_floats(samples_),
                 static_cast<float>(std::sqrt(max_energy / requested_energy)));
  const Tick slack_ticks = start_ - radio_.get_time_ticks();
  min_slack_ = std::min(min_slack_.value_or(slack_ticks), slack_ticks);
  radio_.send(start_, samples_, is_continued);
  start_ += std::ssize(samples_);
  samples_.clear();
  return energy_ += std::min(requested_energy, max_energy);
}

std::span<const Sample> Transceiver::capture_samples(Tick start, Tick ticks) {
  if (throw_if_cancelled) throw_if_cancelled();
  samples_.clear();
  samples_.resize(ticks);
  const std::span<Sample> samples = samples_;
  if (const hw::FaultEvent fault = radio_.capture(start, samples)) {
    std::ranges::fill(samples, Sample());
    if (!capture_fault_) capture_fault_ = fault;
  }
  if (capture_callback) capture_callback(capture_type, start, samples);
  is_saturated_ = is_saturated_ || dsp::is_saturated(samples);
  return samples;
}

Spectrum Transceiver::receive_averaged_symbol(Ofdm& ofdm, Tick start, int period_count) {
  const Tick fft_size = ofdm.get_numerology().get_fft_size();
  const auto max_periods = std::min<int>(kPeriodsPerCapture, hw::kMaxChunkSamples / fft_size);
  Spectrum sum(ofdm.get_numerology());
  Spectrum chunk_mean = Spectrum::make_for_overwrite(sum.size());
  std::size_t clean_count = 0;
  for (int first = 0; first < period_count && !has_capture_fault(); first += max_periods) {
    capture_samples(start + first * fft_size,
                    std::min(max_periods, period_count - first) * fft_size);
    const std::span clean = remove_jammed_periods(samples_, fft_size);
    ofdm.demodulate_symbol(clean, chunk_mean);
    clean_count += clean.size();
    add_scaled(as_interleaved_floats(sum), as_interleaved_floats(chunk_mean),
               static_cast<float>(clean.size()));
  }
  scale_values(as_interleaved_floats(sum), 1 / std::max(static_cast<float>(clean_count), 1.0F));
  return sum;
}

bool Transceiver::consume_saturation_flag() { return std::exchange(is_saturated_, false); }

hw::FaultEvent Transceiver::consume_fault_event() {
  const hw::FaultEvent tx_fault = radio_.finish_bursts();
  const hw::FaultEvent rx_fault = std::exchange(capture_fault_, {});
  if (!rx_fault || !tx_fault) return rx_fault ? rx_fault : tx_fault;
  return {tx_fault.kind == hw::Fault::unlocked ? tx_fault.kind : rx_fault.kind,
          std::min(tx_fault.tick, rx_fault.tick)};
}

bool Transceiver::change_gain(double step_db) {
  const double previous_gain_db = radio_.get_rx_gain_db();
  radio_.set_rx_gain_db(previous_gain_db + step_db);
  return radio_.get_rx_gain_db() != previous_gain_db;
}

}  // namespace airsum::phy
