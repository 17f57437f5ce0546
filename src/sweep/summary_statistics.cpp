#include "sweep/summary_statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <numeric>

namespace airsum::sweep {

SummaryStatistics compute_summary_statistics(std::vector<double>& values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const auto get_order_statistic = [&](double rank) {
    return values[static_cast<std::size_t>(std::clamp(rank, 0.0, count - 1))];
  };
  SummaryStatistics statistics{
      values.size(),
      std::accumulate(values.begin(), values.end(), 0.0) / count,
      {kNoValue, kNoValue},
      (get_order_statistic(std::floor((count - 1) / 2)) + get_order_statistic(count / 2)) / 2,
      {kNoValue, kNoValue},
      {get_order_statistic(0.1 * count), get_order_statistic(std::ceil(0.9 * count) - 1)}};
  if (count < 2) return statistics;
  double sum_of_squares = 0;
  for (const double value : values) sum_of_squares += std::pow(value - statistics.mean, 2);
  const double half_width = quantile(boost::math::students_t(count - 1), 0.975) *
                            std::sqrt(sum_of_squares / (count - 1) / count);
  statistics.mean_interval = {statistics.mean - half_width, statistics.mean + half_width};
  // The order statistics that bracket the median, from the normal approximation of Binomial(count,
  // 0.5).
  const double lower_rank = std::floor((count - 1) / 2 - 0.98 * std::sqrt(count));
  if (lower_rank >= 0)
    statistics.median_interval = {get_order_statistic(lower_rank),
                                  get_order_statistic(count - 1 - lower_rank)};
  return statistics;
}

}  // namespace airsum::sweep
