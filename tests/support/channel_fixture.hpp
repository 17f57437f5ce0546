#pragma once

#include "emulator/channel_emulator.hpp"
#include "tests/support/signals.hpp"

namespace airsum::test {

/// All impairments disabled, and unit gain from transmit to receive samples at ChannelFixture's
/// receive gain.
inline emulator::ChannelSettings make_ideal_channel() {
  return {.tx_full_scale_dbm = 0,
          .path_gain_db = 0,
          .noise_dbm = -142,
          .fading = {.kind = emulator::FadingKind::none},
          .clock = {.jitter_deg = 0,
                    .timing_ns = 0,
                    .random_walk_deviation = 0,
                    .warmup_ppm = 0,
                    .wander_deg = 0},
          .front_end = {.chain_phases = false,
                        .gain_mismatch_db = 0,
                        .converter_bits = 24,
                        .image_dbc = -200,
                        .leakage_dbc = -200,
                        .amplifier_limit_dbfs = 100}};
}

inline std::vector<Sample> make_tone(double cycles_per_sample, std::size_t count,
                                     float amplitude = 0.1F) {
  std::vector<Sample> samples(count);
  for (std::size_t n = 0; n < count; ++n) {
    samples[n] = amplitude * make_phasor(cycles_per_sample * static_cast<double>(n));
  }
  return samples;
}

/// The complex amplitude of one frequency.
inline std::complex<double> measure_amplitude(std::span<const Sample> samples,
                                              double cycles_per_sample) {
  std::complex<double> sum;
  for (double n = 0; const Sample sample : samples)
    sum += sample * make_phasor(-cycles_per_sample * n++);
  return sum / static_cast<double>(samples.size());
}

/// Sends test signals through a three-node channel emulator.
class ChannelFixture {
 public:
  explicit ChannelFixture(const emulator::ChannelSettings& settings, std::uint64_t seed = 1)
      : ChannelFixture(settings, Seed(seed).derive_seed("bench"), Seed(seed)) {}

  ChannelFixture(const emulator::ChannelSettings& settings, Seed hardware_seed, Seed trial_seed)
      : channel_emulator(settings, 3, hardware_seed, trial_seed) {
    for (int node_id = 0; node_id < 3; ++node_id)
      channel_emulator.get_front_end(node_id).set_rx_gain_db(-30);
  }

  /// Returns the samples at the antenna.
  std::vector<Sample> transmit(int from, std::span<const Sample> samples) {
    storage_.resize(2 * samples.size());
    const emulator::SplitComplexSpan out{storage_.data(), storage_.data() + samples.size(),
                                         samples.size()};
    channel_emulator.get_front_end(from).transmit(start, samples, out);
    burst_ = {from, start, {out.re, out.im, out.size}};
    std::vector<Sample> transmitted(out.size);
    for (std::size_t n = 0; n < out.size; ++n) transmitted[n] = {out.re[n], out.im[n]};
    return transmitted;
  }

  std::vector<Sample> send(int from, int to, std::span<const Sample> samples) {
    transmit(from, samples);
    std::vector<Sample> received(samples.size());
    channel_emulator.receive(to, channel_emulator.convert_tick(from, to, start), {&burst_, 1},
                             received);
    return received;
  }

  /// The response at one frequency, away from the ends of a burst.
  std::complex<double> measure_gain(int from, int to, double cycles_per_sample = 0) {
    const auto sent = make_tone(cycles_per_sample, 48);
    return send(from, to, sent)[24] / sent[24];
  }

  emulator::ChannelEmulator channel_emulator;
  Tick start = 0;

 private:
  Buffer<float> storage_;
  emulator::TxBurst burst_{};
};

}  // namespace airsum::test
