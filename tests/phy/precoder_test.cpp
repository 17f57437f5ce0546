#include "phy/precoder.hpp"

#include <gtest/gtest.h>

#include "tests/support/numerologies.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

TEST(Precoder, InvertsChannelWithBoundedGainInNull) {
  for (const Numerology& numerology : kNumerologies) {
    SCOPED_TRACE(format_numerology(numerology));
    Spectrum response(numerology);
    response.fill(make_phasor(0.3) * 2.0F);
    response[50] = make_phasor(0.1) * 1e-4F;
    const Spectrum equalised = multiply_elementwise(response, invert_channel(response, 0.02));
    EXPECT_LT(std::abs(equalised[0] - Sample(1)), 1e-6);
    EXPECT_LT(std::abs(equalised[50] - Sample(1e-4 / 0.2)), 1e-8);
  }
}

TEST(Equaliser, RemovesIqImage) {
  for (const Numerology& numerology : kNumerologies) {
    SCOPED_TRACE(format_numerology(numerology));
    const Sample image = make_phasor(0.2) * 0.01F;
    const Spectrum values = make_gaussian_spectrum(numerology, 1, 2);
    Spectrum ideal = multiply_elementwise(values, get_zadoff_chu_sequence(numerology));
    apply_delay(numerology, ideal, kWindowBackoff);
    Spectrum rx_symbols(numerology);
    for (int i = 0; i < numerology.get_active_subcarrier_count(); ++i)
      rx_symbols[i] = ideal[i] + image * std::conj(ideal[ideal.size() - 1 - i]);
    Spectrum recovered(numerology);
    Equaliser(numerology, image).equalise_symbol(rx_symbols, recovered);
    EXPECT_LT(compute_nmse_db(as_interleaved_floats(recovered), as_interleaved_floats(values)),
              -75);
  }
}

}  // namespace
}  // namespace airsum::phy
