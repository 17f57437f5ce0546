#pragma once

#include <array>
#include <span>

#include "core/units.hpp"

struct fftwf_plan_s;

namespace airsum::dsp {

/// Storage with the alignment that Fft requires. A Buffer has it too.
template <std::size_t Capacity>
struct alignas(64) FftArray : std::array<Sample, Capacity> {};

/// Unnormalised, thread-safe transforms of one size. Plans are cached, so only the first instance
/// of a size locks or allocates.
class Fft {
 public:
  static constexpr int kMaxSize = 4096;

  explicit Fft(int size);

  /// `input` and `output` must be distinct, 64-byte aligned and at least as long as the transform.
  void transform_forward(std::span<const Sample> input, std::span<Sample> output) const;
  void transform_inverse(std::span<const Sample> input, std::span<Sample> output) const;

 private:
  fftwf_plan_s* forward_plan_;
  fftwf_plan_s* inverse_plan_;
};

}  // namespace airsum::dsp
