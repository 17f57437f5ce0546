#pragma once

// A SIMD kernel is fastest if its length is a compile-time constant. Such a kernel is a template on
// one of these two types, and sizes its scratch arrays by kCapacity.

#include <cstddef>

#include "core/simd.hpp"

namespace airsum::dsp {

template <std::size_t Size>
struct StaticSize {
  static constexpr std::size_t kCapacity = Size;

  AIRSUM_INLINE static constexpr std::size_t get_value() { return Size; }
};

template <std::size_t Capacity>
struct DynamicSize {
  static constexpr std::size_t kCapacity = Capacity;
  std::size_t value;

  [[nodiscard]] AIRSUM_INLINE constexpr std::size_t get_value() const { return value; }
};

/// Calls `kernel` with a StaticSize if `size` is CommonSize, and otherwise with a DynamicSize.
template <std::size_t CommonSize, std::size_t MaxSize>
auto dispatch_on_size(std::size_t size, const auto& kernel) {
  return size == CommonSize ? kernel(StaticSize<CommonSize>()) : kernel(DynamicSize<MaxSize>{size});
}

}  // namespace airsum::dsp
