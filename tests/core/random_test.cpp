#include "core/random.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/signals.hpp"

namespace airsum {
namespace {

TEST(Seed, IsSplitMix64) {
  // The first outputs of the reference generator from state 0.
  EXPECT_EQ(Seed(0).generate_u64(0), 0xE220A8397B1DCDAF);
  EXPECT_EQ(Seed(0).generate_u64(1), 0x6E789E6AA1B965F4);
}

TEST(NormalPairs, HaveGaussianTails) {
  constexpr std::size_t kPairCount = 1 << 18;
  constexpr int kBatchCount = 48;
  constexpr std::array kThresholds{0.5F, 1.0F, 2.0F, 3.0F, 4.0F, 4.75F};
  std::array<double, kThresholds.size()> exceedance_counts{};
  Buffer<float> values(2 * kPairCount);
  for (int batch = 0; batch < kBatchCount; ++batch) {
    fill_normal_pairs(Seed(5), batch * kPairCount, 1, std::span(values).first(kPairCount),
                      std::span(values).last(kPairCount));
    for (const float value : values) {
      for (std::size_t i = 0; i < kThresholds.size() && std::abs(value) > kThresholds[i]; ++i)
        ++exceedance_counts[i];
    }
  }
  for (std::size_t i = 0; i < kThresholds.size(); ++i) {
    const double expected =
        2.0 * kPairCount * kBatchCount * std::erfc(kThresholds[i] / std::numbers::sqrt2);
    EXPECT_NEAR(exceedance_counts[i], expected, 4 * std::sqrt(expected))
        << "beyond " << kThresholds[i];
  }
}

TEST(NormalPairs, AreUncorrelatedAndSupportRandomAccess) {
  constexpr std::size_t kPairCount = 100'000;
  Buffer<float> a(kPairCount);
  Buffer<float> b(kPairCount);
  fill_normal_pairs(Seed(6), 0, 2, a, b);
  EXPECT_NEAR(compute_squared_norm(a) / kPairCount, 4, 0.08);
  EXPECT_NEAR(compute_squared_distance(a, b) / kPairCount, 8, 0.16);
  EXPECT_NEAR(
      compute_squared_distance(std::span(a).subspan(1), std::span(a).first(kPairCount - 1)) /
          kPairCount,
      8, 0.16);

  Buffer<float> offset_a(7);
  Buffer<float> offset_b(7);
  fill_normal_pairs(Seed(6), 1234, 2, offset_a, offset_b);
  EXPECT_LT(compute_squared_distance(offset_a, std::span(a).subspan(1234)), 1e-9);
}

}  // namespace
}  // namespace airsum
