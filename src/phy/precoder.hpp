#pragma once

#include "phy/spectrum.hpp"

namespace airsum::phy {

/// Returns the precoder weights that cancel the channel's phase and amplitude on each subcarrier.
/// In a spectral null the inverted power gain has a floor of 2 `noise_variance`, below which
/// inversion adds more error than it removes. The floor is 12 to 30 dB below the mean gain; a
/// deeper one would only amplify the transmitter's distortion.
Spectrum invert_channel(const Spectrum& response, double noise_variance);

/// The amplitude gain of the flat channel whose inversion needs the same transmit power.
double compute_effective_gain(const Spectrum& inverse);

/// The Zadoff-Chu sequence that multiplies every precoded spectrum. It gives timer and reference
/// symbols a constant envelope, and prevents real values from producing a symmetric waveform.
const Spectrum& get_zadoff_chu_sequence(const Numerology& numerology);

/// Recovers the sum of the devices' values from a received spectrum.
class Equaliser {
 public:
  /// `iq_image` is defined in SoundingResult.
  explicit Equaliser(const Numerology& numerology, Sample iq_image = {});

  /// Removes the IQ image, the Zadoff-Chu sequence and the phase slope of the FFT window backoff.
  void equalise_symbol(const Spectrum& rx_symbols, Spectrum& values) const;

 private:
  Spectrum direct_weights_;
  Spectrum image_weights_;
};

}  // namespace airsum::phy
