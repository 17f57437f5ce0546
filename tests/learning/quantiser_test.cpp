#include "learning/quantiser.hpp"

#include <algorithm>

#include "tests/support/property.hpp"
#include "tests/support/signals.hpp"

namespace airsum::learning {
namespace {

AIRSUM_PROPERTY(Quantiser, StaysWithinAStepAndKeepsZeros, (std::uint64_t seed)) {
  const int bits = test::generate_in_range(2, 8);
  Buffer<float> values = test::make_gaussian_vector(test::generate_in_range(1, 400), seed);
  scale_values(values, std::pow(10.0F, static_cast<float>(test::generate_in_range(-30, 30))));
  values.push_back(0);
  const std::vector bytes = quantise(values, bits, Seed(seed));
  RC_ASSERT(bytes.size() == compute_quantised_size(values.size(), bits));
  RC_ASSERT(8 * bytes.size() <= (bits + 0.125) * static_cast<double>(values.size()) + 80);

  Buffer<float> result(values.size(), 0);
  add_quantised(result, bytes, bits, 1);
  const float max_magnitude = std::max(std::ranges::max(values), -std::ranges::min(values));
  for (std::size_t i = 0; i < values.size(); ++i) {
    RC_ASSERT(std::abs(result[i] - values[i]) <= 1.01 * max_magnitude / ((1 << (bits - 1)) - 1));
  }
  RC_ASSERT(result.back() == 0);
}

TEST(Quantiser, IsUnbiased) {
  constexpr int kDrawCount = 4000;
  const Buffer<float> values = test::make_gaussian_vector(300, 1);
  const auto measure_error_db = [&](int draws) {
    Buffer<float> mean(values.size(), 0);
    for (int draw = 0; draw < draws; ++draw) {
      add_quantised(mean, quantise(values, 2, Seed(draw)), 2, 1 / static_cast<float>(draws));
    }
    return test::compute_nmse_db(mean, values);
  };
  EXPECT_NEAR(measure_error_db(1) - measure_error_db(kDrawCount), power_to_db(kDrawCount), 1.5);
}

}  // namespace
}  // namespace airsum::learning
