#pragma once

// Pilots of several devices in one symbol, each on every `spacing`-th subcarrier.

#include "phy/channel_estimation.hpp"

namespace airsum::phy {

/// One least-squares fit of a response.
struct ResponseMeasurement {
  ResponseCoefficients coefficients;
  double variance = 0;  ///< Of each coefficient

  [[nodiscard]] double compute_energy() const;
};

void serialize(Archive& archive, ResponseMeasurement& measurement);

/// Returns the largest spacing, of 1, 2, 4 and 8, that resolves `order` polynomials and that
/// `device_count` devices can fill.
int select_comb_spacing(const Numerology& numerology, int order, int device_count);

/// Returns the comb that starts at subcarrier index `offset`, with a mean power of `amplitude`^2.
/// Like every uplink symbol of a frame, it includes the Zadoff-Chu sequence. A pseudo-random
/// sequence gives it the envelope of data, so that the amplifier compresses both alike.
Spectrum make_comb_pilot(const Numerology& numerology, int spacing, int offset, double amplitude);

/// Removes that sequence from the equalised `values`.
Spectrum remove_comb_sequence(const Numerology& numerology, const Spectrum& values);

/// Fits `order` polynomials to the comb at `offset` of `values`, which have no sequence. The result
/// is the response times the pilot's amplitude. Its variance comes from the fit's residual, so it
/// includes interference. `spacing` must not exceed that of select_comb_spacing.
ResponseMeasurement fit_comb_pilot(const Numerology& numerology, const Spectrum& values,
                                   int spacing, int offset, int order);

}  // namespace airsum::phy
