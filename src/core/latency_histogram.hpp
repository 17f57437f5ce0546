#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace airsum {

struct LatencyPercentiles {
  static constexpr std::array kQuantiles{0.0, 0.5, 0.9, 0.99, 0.999, 1.0};

  std::uint64_t count = 0;
  std::array<double, kQuantiles.size()> seconds{};
};

/// A lock-free, fixed-size logarithmic histogram of durations from 0.1 us to 100 s, accurate to 2%.
/// Durations outside that range are clamped.
class LatencyHistogram {
 public:
  void add_sample(double duration_s);
  [[nodiscard]] LatencyPercentiles compute_percentiles() const;

 private:
  std::array<std::atomic<std::uint64_t>, 601> counts_{};
};

}  // namespace airsum
