#include "phy/analog/whitener.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "core/random.hpp"
#include "core/simd.hpp"
#include "core/threading/parallel.hpp"
#include "dsp/hadamard.hpp"

namespace airsum::phy {
namespace {

constexpr std::size_t kGroupSize = Whitener::kGroupSize;

/// Multiplies value i by plus or minus `factor`. The sign is the top bit of the MurmurHash3
/// finaliser of key + i.
AIRSUM_SIMD void flip_signs(std::span<float> values, std::uint32_t key, float factor) {
  for (float& value : values) {
    std::uint32_t hash = key++;
    hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
    hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
    value =
        std::bit_cast<float>(std::bit_cast<std::uint32_t>(value * factor) ^ (hash & 0x80000000U));
  }
}

AIRSUM_SIMD void scale_in_double_precision(std::span<float> values, double factor) {
  for (float& value : values) value = static_cast<float>(value * factor);
}

/// A stride near group_count / phi, which distributes every range of the vector evenly over the
/// symbols.
std::size_t select_interleaver_stride(std::size_t group_count) {
  auto stride = static_cast<std::size_t>(static_cast<double>(group_count) / std::numbers::phi);
  while (std::gcd(stride, group_count) != 1) ++stride;
  return stride;
}

/// Calls `visitor` with each group of `interleaved` and the corresponding group of `spread`. The
/// accesses to `spread` have a large stride, so they are prefetched.
template <class InterleavedValue, class SpreadValue, class Visitor>
void for_each_group(std::span<InterleavedValue> interleaved, std::size_t first,
                    std::span<SpreadValue> spread, std::size_t stride, Visitor visitor) {
  constexpr std::size_t kPrefetchDistance = 48;
  const std::size_t size = spread.size();
  const std::size_t step = stride * kGroupSize;
  const auto advance = [&](std::size_t& offset) {
    offset += step;
    offset -= offset >= size ? size : 0;
  };
  std::size_t offset = first / kGroupSize * step % size;
  std::size_t prefetch_offset = (offset + kPrefetchDistance * step) % size;
  for (std::size_t i = 0; i < interleaved.size();
       i += kGroupSize, advance(offset), advance(prefetch_offset)) {
    __builtin_prefetch(&spread[prefetch_offset]);
    visitor(&interleaved[i], &spread[offset]);
  }
}

}  // namespace

Whitener::Whitener(std::size_t size, std::uint32_t round)
    : size_(size),
      block_size_(std::bit_floor(size / 4)),
      stride_(select_interleaver_stride(size / kGroupSize)),
      round_(round) {}

std::uint32_t Whitener::derive_key(std::size_t index) const {
  return static_cast<std::uint32_t>(Seed(round_).generate_u64(index));
}

// Key 0 gives the signs of the interleaved values, and key 1 + b those of block b. If the size is
// not a multiple of the block size, one more block covers the end and overlaps the previous block.
void Whitener::spread_values(std::span<float> values, float factor) const {
  const auto normalization = static_cast<float>(1 / std::sqrt(block_size_));
  const std::size_t block_count = size_ / block_size_;
  const auto transform_block = [&](std::span<float> block, std::size_t index, float weight) {
    flip_signs(block, derive_key(1 + index), weight);
    dsp::apply_hadamard_transform(block);
  };
  parallel_for(block_count, block_size_, [&](std::size_t b) {
    transform_block(values.subspan(b * block_size_, block_size_), b, factor * normalization);
  });
  if (size_ % block_size_ == 0) return;
  scale_in_double_precision(values.subspan(block_count * block_size_), factor);
  transform_block(values.last(block_size_), block_count, normalization);
}

void Whitener::despread_values(std::span<float> values, double factor) const {
  const auto normalization = static_cast<float>(1 / std::sqrt(block_size_));
  const std::size_t block_count = size_ / block_size_;
  const auto invert_block = [&](std::span<float> block, std::size_t index) {
    dsp::apply_hadamard_transform(block);
    flip_signs(block, derive_key(1 + index), normalization);
  };
  if (size_ % block_size_ != 0) invert_block(values.last(block_size_), block_count);
  scale_in_double_precision(values.subspan(block_count * block_size_), factor);
  parallel_for(block_count, block_size_, [&](std::size_t b) {
    invert_block(values.subspan(b * block_size_, block_size_), b);
    scale_in_double_precision(values.subspan(b * block_size_, block_size_), factor);
  });
}

void Whitener::gather_interleaved(std::span<const float> spread, std::size_t first,
                                  std::span<float> output) const {
  for_each_group(output, first, spread, stride_, [](float* group, const float* spread_group) {
    std::memcpy(group, spread_group, kGroupSize * sizeof(float));
  });
  flip_signs(output, derive_key(0) + first, 1);
}

void Whitener::scatter_interleaved(std::span<float> input, std::size_t first,
                                   std::span<float> spread) const {
  flip_signs(input, derive_key(0) + first, 1);
  for_each_group(input, first, spread, stride_, [](const float* group, float* spread_group) {
    std::memcpy(spread_group, group, kGroupSize * sizeof(float));
  });
}

}  // namespace airsum::phy
