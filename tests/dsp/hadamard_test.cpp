#include "dsp/hadamard.hpp"

#include <gtest/gtest.h>

#include <bit>

#include "tests/support/signals.hpp"

namespace airsum::dsp {
namespace {

TEST(Hadamard, MatchesDirectSum) {
  for (std::size_t size = 32; size <= 32768; size *= 2) {
    const Buffer<float> input = test::make_gaussian_vector(size, size);
    Buffer<float> transformed = input;
    apply_hadamard_transform(transformed);
    for (std::size_t row = 0; row < size; row += 1 + size / 50) {
      double sum = 0;
      for (std::size_t i = 0; i < size; ++i)
        sum += std::popcount(row & i) % 2 == 0 ? input[i] : -input[i];
      ASSERT_NEAR(transformed[row], sum, 1e-5 * std::sqrt(size)) << size << " " << row;
    }
  }
}

}  // namespace
}  // namespace airsum::dsp
