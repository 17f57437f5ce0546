// Compiled with -ffast-math, which enables the C library's vectorised logf and sinf.

#include <cmath>
#include <numbers>

#include "core/random.hpp"

namespace airsum {
namespace {

AIRSUM_SIMD void apply_box_muller(Seed seed, std::uint64_t first_index, float standard_deviation,
                                  float* a, float* b, std::size_t count) {
  constexpr float kPi = std::numbers::pi_v<float>;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t random_bits = seed.generate_u64(first_index + i);
    const auto radius_high_bits = static_cast<float>(static_cast<std::int32_t>(random_bits >> 40));
    const auto radius_low_bits =
        static_cast<float>(static_cast<std::int32_t>((random_bits >> 24) & 0xFFFF));
    const auto angle_bits = static_cast<float>(static_cast<std::int32_t>(random_bits & 0xFFFFFF));
    const float radius =
        standard_deviation * std::sqrt(std::abs(2 * logf(radius_high_bits * 0x1p-24F +
                                                         (radius_low_bits + 0.5F) * 0x1p-40F)));
    const float angle = angle_bits * (kPi * 0x1p-23F) - kPi;
    // The compiler would merge sinf and cosf of one angle into sincosf, which is not vectorised.
    a[i] = radius * sinf(angle);
    b[i] = radius * sinf(angle + kPi / 2);
  }
}

}  // namespace

void fill_normal_pairs(Seed seed, std::uint64_t first_index, float standard_deviation,
                       std::span<float> a, std::span<float> b) {
  apply_box_muller(seed, first_index, standard_deviation, a.data(), b.data(), a.size());
}

}  // namespace airsum
