#include "learning/partition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/random/gamma_distribution.hpp>
#include <map>
#include <numeric>

#include "core/error.hpp"

namespace airsum::learning {
namespace {

void assign_samples(std::vector<std::uint32_t>& samples, std::span<const double> proportions,
                    Random& random, Partition& parts) {
  // std::shuffle would tie the partition to one standard library.
  for (auto i = static_cast<std::uint32_t>(samples.size()); i > 1; --i) {
    std::swap(samples[i - 1], samples[random.draw_index(i)]);
  }
  const double total = std::accumulate(proportions.begin(), proportions.end(), 0.0);
  double cumulative = 0;
  auto first = samples.begin();
  for (std::size_t k = 0; k < parts.size(); ++k) {
    cumulative += proportions[k];
    const auto last =
        samples.begin() + std::lround(cumulative / total * static_cast<double>(samples.size()));
    parts[k].insert(parts[k].end(), first, last);
    first = last;
  }
}

}  // namespace

Partition partition_samples(PartitionKind kind, std::span<const std::uint8_t> labels,
                            int device_count, double alpha, Seed seed) {
  if (std::ssize(labels) < device_count) {
    throw InputError(
        fmt::format("devices={} exceeds the {} training samples: each device requires at least one",
                    device_count, labels.size()));
  }
  std::map<int, std::vector<std::uint32_t>> groups;
  for (std::uint32_t i = 0; i < labels.size(); ++i) {
    groups[kind == PartitionKind::dirichlet ? labels[i] : 0].push_back(i);
  }

  Random random(seed);
  Partition parts(device_count);
  std::vector<double> proportions(device_count, 1);
  if (kind == PartitionKind::skewed) std::ranges::iota(proportions, 1);
  for (auto& [label, samples] : groups) {
    if (kind == PartitionKind::dirichlet) {
      boost::random::gamma_distribution<double> gamma(alpha);
      for (double& proportion : proportions) proportion = std::max(gamma(random), 1e-300);
    }
    assign_samples(samples, proportions, random, parts);
  }

  for (auto& part : parts) {
    if (!part.empty()) continue;
    auto& largest = *std::ranges::max_element(parts, {}, &Partition::value_type::size);
    part.push_back(largest.back());
    largest.pop_back();
  }
  return parts;
}

}  // namespace airsum::learning
