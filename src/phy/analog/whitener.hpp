#pragma once

#include <cstdint>
#include <span>

namespace airsum::phy {

/// An orthonormal transform that makes any vector noise-like: random signs, a blockwise Hadamard
/// transform, interleaving, random signs. It is linear, so the server inverts it once for all
/// devices. It has two steps, which avoids copying a long vector: spread_values works in place, and
/// gather_interleaved then reads any range of the result in transmission order.
class Whitener {
 public:
  /// The interleaver moves groups of this many values. Every size and offset must be a multiple of
  /// it.
  static constexpr std::size_t kGroupSize = 8;

  /// `size` must be at least 128. Each `round` has a different transform.
  Whitener(std::size_t size, std::uint32_t round);

  /// Also multiplies by `factor`.
  void spread_values(std::span<float> values, float factor) const;
  void gather_interleaved(std::span<const float> spread, std::size_t first,
                          std::span<float> output) const;

  /// The inverse of gather_interleaved. It overwrites `input`.
  void scatter_interleaved(std::span<float> input, std::size_t first,
                           std::span<float> spread) const;
  /// The inverse of spread_values. Also multiplies by `factor`.
  void despread_values(std::span<float> values, double factor) const;

 private:
  [[nodiscard]] std::uint32_t derive_key(std::size_t index) const;

  std::size_t size_;
  std::size_t block_size_;
  std::size_t stride_;
  std::uint32_t round_;
};

}  // namespace airsum::phy
