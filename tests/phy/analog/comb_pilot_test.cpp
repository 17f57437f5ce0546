#include "phy/analog/comb_pilot.hpp"

#include <gtest/gtest.h>

#include "phy/precoder.hpp"
#include "tests/support/numerologies.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

/// Returns a comb pilot that has passed through `response`, without its sequences.
Spectrum receive_comb(const Numerology& numerology, const Spectrum& response, int spacing,
                      int offset) {
  return remove_comb_sequence(
      numerology,
      remove_pilot(multiply_elementwise(make_comb_pilot(numerology, spacing, offset, 1), response),
                   get_zadoff_chu_sequence(numerology)));
}

TEST(CombPilot, HasTheRequestedMeanPower) {
  for (const int spacing : {1, 2, 4, 8})
    EXPECT_NEAR(compute_mean_power(make_comb_pilot(kDefaultNumerology, spacing, spacing - 1, 0.5)),
                0.25, 1e-6);
}

TEST(CombPilot, SeparatesDevicesAcross56Db) {
  for (const Numerology& numerology : kNumerologies) {
    for (const int spacing : {1, 2, 4, 8}) {
      SCOPED_TRACE(testing::Message() << format_numerology(numerology) << " spacing=" << spacing);
      const auto make_response = [&](int offset) {
        return make_path_response(
            numerology,
            static_cast<float>(db_to_amplitude(-8 * offset)) * make_phasor(0.1 * offset),
            0.2 * offset - 0.7);
      };
      Spectrum sum(numerology);
      for (int offset = 0; offset < spacing; ++offset)
        add_scaled(
            as_interleaved_floats(sum),
            as_interleaved_floats(receive_comb(numerology, make_response(offset), spacing, offset)),
            1);
      for (int offset = 0; offset < spacing; ++offset) {
        const Spectrum fit = evaluate_polynomials(
            numerology, fit_comb_pilot(numerology, sum, spacing, offset, 8).coefficients);
        EXPECT_LT(compute_nmse_db(as_interleaved_floats(fit),
                                  as_interleaved_floats(make_response(offset))),
                  -55)
            << offset;
      }
    }
  }
}

TEST(CombPilot, ReportsTheVarianceOfItsCoefficients) {
  constexpr int kOrder = 6;
  constexpr int kSeedCount = 300;
  for (const int spacing : {1, 8}) {
    double reported_sum = 0;
    double error_sum = 0;
    for (int seed = 0; seed < kSeedCount; ++seed) {
      const ResponseMeasurement measurement =
          fit_comb_pilot(kDefaultNumerology, make_gaussian_spectrum(kDefaultNumerology, 0.1, seed),
                         spacing, seed % spacing, kOrder);
      reported_sum += measurement.variance;
      error_sum += compute_squared_norm(as_interleaved_floats(measurement.coefficients)) / kOrder;
    }
    // The polynomials are orthonormal, and a comb has the energy of a full pilot.
    EXPECT_NEAR(reported_sum / kSeedCount, 0.1, 0.005) << spacing;
    EXPECT_NEAR(error_sum / kSeedCount, 0.1, 0.015) << spacing;
  }
}

TEST(CombPilot, SpacingIsLimitedByTheDeviceCountAndTheOrder) {
  EXPECT_EQ(select_comb_spacing(kDefaultNumerology, 6, 1), 1);
  EXPECT_EQ(select_comb_spacing(kDefaultNumerology, 6, 3), 4);
  EXPECT_EQ(select_comb_spacing(kDefaultNumerology, 6, 64), 8);
  EXPECT_EQ(select_comb_spacing(kDefaultNumerology, 12, 64), 4);
  EXPECT_EQ(select_comb_spacing(kDefaultNumerology, 60, 64), 1);
}

}  // namespace
}  // namespace airsum::phy
