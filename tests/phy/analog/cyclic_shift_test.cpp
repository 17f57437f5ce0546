#include "phy/analog/cyclic_shift.hpp"

#include <gtest/gtest.h>

#include "tests/support/numerologies.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

TEST(CyclicShift, EqualShiftsAddAndDifferentShiftsAreOrthogonal) {
  for (const Numerology& numerology : kNumerologies) {
    SCOPED_TRACE(format_numerology(numerology));
    Spectrum sum = make_cyclic_shift(numerology, 17, 1);
    add_scaled(as_interleaved_floats(sum),
               as_interleaved_floats(make_cyclic_shift(numerology, 17, 1)), 1);
    add_scaled(as_interleaved_floats(sum),
               as_interleaved_floats(make_cyclic_shift(numerology, 18, 1000)), 1);
    const Spectrum amplitudes = compute_shift_amplitudes(sum);
    EXPECT_NEAR(amplitudes[17].real(), 2, 1e-3);
    EXPECT_NEAR(amplitudes[18].real(), 1000, 1e-2);
    EXPECT_NEAR(std::abs(amplitudes[16]), 0, 1e-3);
  }
}

}  // namespace
}  // namespace airsum::phy
