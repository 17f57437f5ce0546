#pragma once

#include <span>

#include "core/buffer.hpp"
#include "dsp/fft.hpp"
#include "phy/spectrum.hpp"

namespace airsum::phy {

/// OFDM modulator and demodulator. It owns scratch buffers, so an instance is not thread-safe.
class Ofdm {
 public:
  explicit Ofdm(const Numerology& numerology);

  [[nodiscard]] const Numerology& get_numerology() const { return numerology_; }

  /// Fills `output` with the periodic waveform of `spectrum`, whose first period starts at
  /// `cp_length`. With the numerology's cyclic prefix and symbol length, that is an ordinary
  /// symbol.
  void modulate_symbol(const Spectrum& spectrum, int cp_length, std::span<Sample> output) {
    load_symbol(spectrum);
    write_periodic(cp_length, output);
  }
  /// Adds a tone of `amplitude`, relative to full scale, to every later symbol. It lies next to the
  /// Nyquist frequency, and linearises the DAC for a signal of about one step.
  void set_dither(Sample amplitude) { tx_bins_[tx_bins_.size() / 2 - 1] = amplitude; }

  /// The two steps of modulate_symbol. The waveform is valid until the next load_symbol or
  /// demodulate_symbol.
  void load_symbol(const Spectrum& spectrum);
  void write_periodic(int cp_length, std::span<Sample> output) const;

  /// Averages the whole periods in `samples`, and transforms the mean.
  void demodulate_symbol(std::span<const Sample> samples, Spectrum& spectrum);

  /// The mean power of the guard subcarriers in the last demodulated symbol, which must have had a
  /// single period.
  [[nodiscard]] float get_guard_band_power() const;

 private:
  Numerology numerology_;
  dsp::Fft fft_;
  float tx_scale_;
  float rx_scale_;
  Buffer<Sample> tx_bins_;  ///< Guard and DC bins stay zero, except for a dither
  Buffer<Sample> waveform_;
  Buffer<Sample> rx_bins_;
};

}  // namespace airsum::phy
