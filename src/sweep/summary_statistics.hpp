#pragma once

#include <array>
#include <limits>
#include <vector>

namespace airsum::sweep {

inline constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

/// Statistics of a sample that can contain infinities. The intervals are 95% confidence intervals.
struct SummaryStatistics {
  std::size_t count = 0;
  double mean = 0;
  std::array<double, 2> mean_interval{};
  double median = 0;
  std::array<double, 2> median_interval{};
  std::array<double, 2> deciles{};  ///< The 10th and 90th percentiles
};

/// Removes NaN from `values` and sorts them. `count` is 0 if no value remains.
SummaryStatistics compute_summary_statistics(std::vector<double>& values);

}  // namespace airsum::sweep
