#include "core/latency_histogram.hpp"

#include <gtest/gtest.h>

namespace airsum {
namespace {

TEST(LatencyHistogram, ComputesPercentilesOfUniformDurations) {
  LatencyHistogram histogram;
  for (int duration_us = 1; duration_us <= 10'000; ++duration_us)
    histogram.add_sample(1e-6 * duration_us);
  const LatencyPercentiles result = histogram.compute_percentiles();
  EXPECT_EQ(result.count, 10'000);
  for (std::size_t i = 0; i < result.seconds.size(); ++i) {
    EXPECT_NEAR(result.seconds[i] / std::max(0.01 * LatencyPercentiles::kQuantiles[i], 1e-6), 1,
                0.02);
  }
}

}  // namespace
}  // namespace airsum
