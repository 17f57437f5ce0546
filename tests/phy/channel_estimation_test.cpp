#include "phy/channel_estimation.hpp"

#include <gtest/gtest.h>

#include "phy/sounding.hpp"
#include "tests/support/numerologies.hpp"
#include "tests/support/property.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

ChannelEstimate estimate_in_noise(const Numerology& numerology, const Spectrum& response,
                                  double noise_variance, std::uint64_t seed) {
  Spectrum rx_symbols = multiply_elementwise(response, get_pilot(numerology, 0));
  add_scaled(as_interleaved_floats(rx_symbols),
             as_interleaved_floats(make_gaussian_spectrum(numerology, noise_variance, seed)), 1);
  return estimate_channel(numerology, rx_symbols, get_pilot(numerology, 0));
}

AIRSUM_PROPERTY(Estimation, EstimatesSinglePathAtAnyDelay, (std::uint32_t seed)) {
  const Numerology& numerology = kDefaultNumerology;
  const double delay_ticks = generate_in_range(-12'700, 12'700) / 100.0;
  const Spectrum response = make_path_response(numerology, make_phasor(seed / 1e3), delay_ticks);
  const ChannelEstimate estimate = estimate_in_noise(numerology, response, 0.1, seed);
  RC_ASSERT(estimate.is_detected());
  RC_ASSERT(std::abs(estimate.fit.delay_ticks - delay_ticks) < 0.06);
  RC_ASSERT(std::abs(estimate.noise_variance / 0.1 - 1) < 0.4);
  // Without smoothing the error would be the noise, -10 dB.
  RC_ASSERT(compute_nmse_db(as_interleaved_floats(estimate.response),
                            as_interleaved_floats(response)) < -19);
}

TEST(Estimation, FitsMultipathWithinCyclicPrefix) {
  for (const Numerology& numerology : kNumerologies) {
    SCOPED_TRACE(format_numerology(numerology));
    Spectrum response = make_path_response(numerology, 1, -3.3);
    add_scaled(as_interleaved_floats(response),
               as_interleaved_floats(make_path_response(numerology, {0, 0.7F}, 1.2)), 1);
    add_scaled(as_interleaved_floats(response),
               as_interleaved_floats(make_path_response(numerology, 0.3F, 17.5)), 1);
    EXPECT_LT(compute_nmse_db(
                  as_interleaved_floats(estimate_in_noise(numerology, response, 1e-3, 1).response),
                  as_interleaved_floats(response)),
              -35);
  }
}

TEST(Estimation, DoesNotDetectNoiseOrZeroInput) {
  for (const Numerology& numerology : kNumerologies) {
    SCOPED_TRACE(format_numerology(numerology));
    for (int seed = 0; seed < 500; ++seed)
      ASSERT_FALSE(estimate_in_noise(numerology, Spectrum(numerology), 1, seed).is_detected());
    EXPECT_FALSE(
        estimate_channel(numerology, Spectrum(numerology), get_pilot(numerology, 0)).is_detected());
  }
}

}  // namespace
}  // namespace airsum::phy
