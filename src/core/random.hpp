#pragma once

#include <complex>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "core/simd.hpp"

namespace airsum {

/// Identifies a random stream. Streams form a tree, so the values of one do not depend on other
/// streams, on the execution order or on the thread count.
class Seed {
 public:
  constexpr explicit Seed(std::uint64_t value) : value_(value) {}

  /// The stream's value at `index`: SplitMix64 (Steele, Lea and Flood, 2014).
  [[nodiscard]] AIRSUM_INLINE constexpr std::uint64_t generate_u64(std::uint64_t index) const {
    std::uint64_t z = value_ + (index + 1) * 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  [[nodiscard]] constexpr Seed derive_seed(std::uint64_t index) const {
    return Seed(generate_u64(index));
  }

  [[nodiscard]] constexpr Seed derive_seed(std::string_view name) const {
    Seed seed = *this;
    for (const char character : name)
      seed = seed.derive_seed(static_cast<unsigned char>(character));
    return seed;
  }

 private:
  std::uint64_t value_;
};

/// Reads a stream sequentially. It is a uniform random bit generator for Boost's distributions,
/// whose output, unlike the standard library's, is the same with every compiler.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(Seed seed) : seed_(seed) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return seed_.generate_u64(next_index_++); }

  /// Uniform in [0, 1).
  double draw_uniform() { return static_cast<double>((*this)() >> 11) * 0x1p-53; }
  /// Uniform in [0, count), with a bias below count / 2^32.
  std::uint32_t draw_index(std::uint32_t count) { return (((*this)() >> 32) * count) >> 32; }
  double draw_normal();
  /// Circularly symmetric, with E|z|^2 = 1.
  std::complex<double> draw_complex_normal();

 private:
  Seed seed_;
  std::uint64_t next_index_ = 0;
};

/// Fills `a` and `b`, of equal length, with independent normal values, starting at pair
/// `first_index` of the stream. Box-Muller with a 40-bit radius, so the tails are accurate to 7.5
/// standard deviations.
void fill_normal_pairs(Seed seed, std::uint64_t first_index, float standard_deviation,
                       std::span<float> a, std::span<float> b);

}  // namespace airsum
