#include "core/latency_histogram.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace airsum {
namespace {

constexpr double kMinDurationS = 1e-7;
constexpr double kBinsPerOctave = 20;

}  // namespace

void LatencyHistogram::add_sample(double duration_s) {
  const auto bin = static_cast<std::size_t>(
      std::lround(kBinsPerOctave * std::log2(std::max(duration_s / kMinDurationS, 1.0))));
  counts_[std::min(bin, counts_.size() - 1)].fetch_add(1, std::memory_order_relaxed);
}

LatencyPercentiles LatencyHistogram::compute_percentiles() const {
  std::vector<std::uint64_t> cumulative_counts(counts_.begin(), counts_.end());
  std::partial_sum(cumulative_counts.begin(), cumulative_counts.end(), cumulative_counts.begin());
  LatencyPercentiles result{cumulative_counts.back()};
  for (std::size_t i = 0; i < result.seconds.size() && result.count > 0; ++i) {
    const double rank =
        std::ceil(LatencyPercentiles::kQuantiles[i] * static_cast<double>(result.count));
    const auto bin = std::ranges::lower_bound(cumulative_counts,
                                              static_cast<std::uint64_t>(std::max(rank, 1.0))) -
                     cumulative_counts.begin();
    result.seconds[i] = kMinDurationS * std::exp2(static_cast<double>(bin) / kBinsPerOctave);
  }
  return result;
}

}  // namespace airsum
