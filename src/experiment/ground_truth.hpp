#pragma once

#include <ranges>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "core/vectors.hpp"

namespace airsum::experiment {

/// The exact mean and the L2 norms of a set of gradients.
struct GradientStatistics {
  std::vector<double> norms;
  Buffer<float> mean;

  void compute_from(std::span<const RowView> rows) { compute_mean_and_norms(rows, mean, norms); }
};

/// The write-only path on which exact gradients reach the metrics. A later call in a round replaces
/// an earlier one. When the round ends, the rows must be those of the senders, in their order; or
/// those of all devices if the link reports no senders.
class GroundTruthSink {
 public:
  virtual ~GroundTruthSink() = default;

  /// Reads `rows` only during the call.
  virtual void record_gradients(std::span<const RowView> rows) = 0;
  /// Saves a pass over `rows` for a caller that has their `statistics`, which must stay unchanged
  /// until the round ends.
  virtual void record_statistics(std::span<const RowView> rows,
                                 const GradientStatistics& statistics) = 0;
};

std::vector<RowView> make_row_views(std::ranges::range auto&& rows) {
  return std::ranges::to<std::vector<RowView>>(rows);
}

}  // namespace airsum::experiment
