#pragma once

#include <cstddef>

namespace airsum::emulator {

/// Samples with I and Q in separate arrays, the layout in which filters vectorise best.
template <class Float>
struct BasicSplitComplexSpan {
  Float* re;
  Float* im;
  std::size_t size;

  [[nodiscard]] BasicSplitComplexSpan subspan(std::size_t first, std::size_t count) const {
    return {re + first, im + first, count};
  }
};

using SplitComplexSpan = BasicSplitComplexSpan<float>;
using ConstSplitComplexSpan = BasicSplitComplexSpan<const float>;

}  // namespace airsum::emulator
