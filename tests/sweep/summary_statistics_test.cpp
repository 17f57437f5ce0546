#include "sweep/summary_statistics.hpp"

#include <gtest/gtest.h>

#include "core/random.hpp"

namespace airsum::sweep {
namespace {

TEST(SummaryStatistics, ConfidenceIntervalsHave95PercentCoverage) {
  constexpr int kRepetitionCount = 2000;
  Random random{Seed(1)};
  double mean_coverage_count = 0;
  double median_coverage_count = 0;
  for (int n = 0; n < kRepetitionCount; ++n) {
    std::vector<double> values(40);
    for (double& value : values) value = random.draw_normal();
    const SummaryStatistics statistics = compute_summary_statistics(values);
    mean_coverage_count +=
        statistics.mean_interval[0] < 0 && statistics.mean_interval[1] > 0 ? 1 : 0;
    median_coverage_count +=
        statistics.median_interval[0] < 0 && statistics.median_interval[1] > 0 ? 1 : 0;
  }
  EXPECT_NEAR(mean_coverage_count / kRepetitionCount, 0.95, 0.015);
  EXPECT_NEAR(median_coverage_count / kRepetitionCount, 0.965, 0.02);
}

TEST(SummaryStatistics, CountsInfinityAndIgnoresNan) {
  std::vector<double> values{3, INFINITY, NAN, 1, 2};
  const SummaryStatistics statistics = compute_summary_statistics(values);
  EXPECT_EQ(statistics.count, 4);
  EXPECT_EQ(statistics.median, 2.5);
  EXPECT_EQ(statistics.mean, INFINITY);
}

}  // namespace
}  // namespace airsum::sweep
