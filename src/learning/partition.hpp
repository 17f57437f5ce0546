#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.hpp"

namespace airsum::learning {

enum class PartitionKind : std::uint8_t { even, dirichlet, skewed };

/// The indices of the samples that each device holds.
using Partition = std::vector<std::vector<std::uint32_t>>;

/// Assigns every sample to one device, and at least one sample to each device. `even` gives equal
/// counts and `skewed` gives device k a count proportional to k, both at random. `dirichlet`
/// divides each class in proportions drawn from a Dirichlet distribution with parameter `alpha`.
Partition partition_samples(PartitionKind kind, std::span<const std::uint8_t> labels,
                            int device_count, double alpha, Seed seed);

}  // namespace airsum::learning
