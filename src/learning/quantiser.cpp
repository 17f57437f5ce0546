#include "learning/quantiser.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/units.hpp"

namespace airsum::learning {
namespace {

constexpr std::size_t kQuantBlock = 128;
constexpr std::size_t kScaleBytes = 2;

/// Eight codes occupy `bits` bytes.
std::size_t compute_block_bytes(std::size_t value_count, int bits) {
  return kScaleBytes + ceil_div<std::size_t>(value_count, 8) * bits;
}

int get_zero_code(int bits) { return (1 << (bits - 1)) - 1; }

float from_bfloat(std::uint16_t scale_bits) {
  return std::bit_cast<float>(std::uint32_t{scale_bits} << 16);
}

AIRSUM_SIMD std::uint16_t quantise_block(std::span<const float> values, int bits, Seed seed,
                                         std::uint8_t* __restrict codes) {
  std::uint32_t max_magnitude_bits = 0;
  for (const float value : values)
    max_magnitude_bits =
        std::max(max_magnitude_bits, std::bit_cast<std::uint32_t>(value) << 1 >> 1);
  const auto scale_bits = static_cast<std::uint16_t>(
      std::clamp<std::uint32_t>((max_magnitude_bits + 0xFFFF) >> 16, 1, 0x7F7F));
  const float max_magnitude = from_bfloat(scale_bits);
  const int zero = get_zero_code(bits);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float dither =
        static_cast<float>(static_cast<int>(seed.generate_u64(i) >> 48)) * 0x1p-16F;
    const float level = (values[i] / max_magnitude + 1) * static_cast<float>(zero) + dither;
    codes[i] = static_cast<std::uint8_t>(std::min(static_cast<int>(level), 2 * zero));
  }
  return scale_bits;
}

}  // namespace

std::size_t compute_quantised_size(std::size_t value_count, int bits) {
  const std::size_t remainder = value_count % kQuantBlock;
  return value_count / kQuantBlock * compute_block_bytes(kQuantBlock, bits) +
         (remainder > 0 ? compute_block_bytes(remainder, bits) : 0);
}

std::vector<std::uint8_t> quantise(std::span<const float> values, int bits, Seed seed) {
  const std::size_t size = compute_quantised_size(values.size(), bits);
  std::vector<std::uint8_t> bytes(size + sizeof(std::uint64_t));
  std::uint8_t* out = bytes.data();
  for (std::size_t first = 0; first < values.size(); first += kQuantBlock) {
    const std::span block = values.subspan(first, std::min(kQuantBlock, values.size() - first));
    std::array<std::uint8_t, kQuantBlock> codes{};
    const std::uint16_t scale_bits =
        quantise_block(block, bits, seed.derive_seed(first), codes.data());
    std::memcpy(out, &scale_bits, kScaleBytes);
    out += kScaleBytes;
    for (std::size_t offset = 0; offset < block.size(); offset += 8, out += bits) {
      std::uint64_t word = 0;
      for (int i = 0; i < 8; ++i) word |= std::uint64_t{codes[offset + i]} << i * bits;
      std::memcpy(out, &word, sizeof word);
    }
  }
  bytes.resize(size);
  return bytes;
}

void add_quantised(std::span<float> sum, std::span<const std::uint8_t> bytes, int bits,
                   float weight) {
  const int zero = get_zero_code(bits);
  const std::uint8_t* in = bytes.data();
  for (std::size_t first = 0; first < sum.size(); first += kQuantBlock) {
    std::uint16_t scale_bits = 0;
    std::memcpy(&scale_bits, in, kScaleBytes);
    in += kScaleBytes;
    const float step = weight * from_bfloat(scale_bits) / static_cast<float>(zero);
    const std::size_t end = std::min(first + kQuantBlock, sum.size());
    for (std::size_t offset = first; offset < end; in += bits) {
      std::uint64_t word = 0;
      for (int i = 0; i < bits; ++i) word |= std::uint64_t{in[i]} << 8 * i;
      for (const std::size_t last = std::min(offset + 8, end); offset < last;
           ++offset, word >>= bits) {
        sum[offset] +=
            step * static_cast<float>(static_cast<int>(word & ((1U << bits) - 1)) - zero);
      }
    }
  }
}

}  // namespace airsum::learning
