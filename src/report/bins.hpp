// Binning and decimation, which bound the size of a report for any number of rounds.

#pragma once

#include <algorithm>
#include <cmath>

#include "report/page.hpp"

namespace airsum::report {

/// A bin that starts at round n spans n / 100 rounds, at least 1 and at most `round_count` / 600.
class RoundBins {
 public:
  explicit RoundBins(int round_count) {
    for (int first_round = 1; first_round <= round_count;
         first_round += std::clamp(first_round / 100, 1, std::max(round_count / 600, 1))) {
      first_rounds_.push_back(first_round);
    }
  }

  [[nodiscard]] std::size_t size() const { return first_rounds_.size(); }
  [[nodiscard]] int get_first_round(std::size_t bin) const { return first_rounds_[bin]; }
  [[nodiscard]] std::size_t find_bin(int round) const {
    return std::ranges::upper_bound(first_rounds_, round) - first_rounds_.begin() - 1;
  }

 private:
  std::vector<int> first_rounds_;
};

/// Stores at most 1,024 evenly spaced samples of a sequence. Ignores non-finite values.
class DecimatingBuffer {
 public:
  void add(double value) {
    if (!std::isfinite(value) || input_count_++ % stride_ != 0) return;
    samples_.push_back(value);
    if (samples_.size() < 1024) return;
    for (std::size_t i = 0; i < 512; ++i) samples_[i] = samples_[2 * i];
    samples_.resize(512);
    stride_ *= 2;
  }

  /// Returns the median at `x`, with the 10th and 90th percentiles as its range.
  [[nodiscard]] DataPoint make_data_point(double x) const {
    if (samples_.empty()) return {x, kMissingValue};
    std::vector values = samples_;
    std::ranges::sort(values);
    const std::size_t last = values.size() - 1;
    return {x, (values[last / 2] + values[values.size() / 2]) / 2, values[last / 10],
            values[last - last / 10]};
  }

  [[nodiscard]] double compute_median() const { return make_data_point(0).y; }

 private:
  std::vector<double> samples_;
  std::size_t input_count_ = 0;
  std::size_t stride_ = 1;
};

}  // namespace airsum::report
