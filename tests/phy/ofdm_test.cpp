#include "phy/ofdm.hpp"

#include <gtest/gtest.h>

#include "tests/support/numerologies.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

TEST(Ofdm, WaveformMatchesInverseDft) {
  for (const Numerology& numerology : kNumerologies) {
    SCOPED_TRACE(format_numerology(numerology));
    const Spectrum spectrum = make_gaussian_spectrum(numerology, 1, 1);
    std::vector<Sample> samples(numerology.get_repeated_symbol_ticks(2));
    Ofdm(numerology).modulate_symbol(spectrum, numerology.get_cp_length(), samples);
    for (int n = -numerology.get_cp_length(); n < 2 * numerology.get_fft_size(); ++n) {
      std::complex<double> sum;
      for (int i = 0; i < numerology.get_active_subcarrier_count(); ++i)
        sum += spectrum[i] * make_phasor(numerology.get_subcarrier_offset(i) * n /
                                         static_cast<double>(numerology.get_fft_size()));
      sum *= std::sqrt(db_to_power(-12) / numerology.get_active_subcarrier_count());
      ASSERT_LT(std::abs(Sample(sum) - samples[n + numerology.get_cp_length()]), 1e-5) << n;
    }
  }
}

}  // namespace
}  // namespace airsum::phy
