#include "phy/precoder.hpp"

#include <algorithm>

#include "core/simd.hpp"
#include "dsp/table_cache.hpp"
#include "phy/subcarrier_kernels.hpp"

namespace airsum::phy {
namespace {

struct ZadoffChuTable {
  explicit ZadoffChuTable(int length) : sequence(length) {
    for (int i = 0; i < length; ++i) sequence[i] = make_phasor(-0.5 * i * i / length);
  }

  Spectrum sequence;
};

template <class Size>
AIRSUM_SIMD void equalise_interleaved(Size size, const float* __restrict rx_symbols,
                                      const float* __restrict direct,
                                      const float* __restrict mirrored, float* __restrict output) {
  const std::size_t float_count = 2 * size.get_value();
  std::array<float, 2 * Size::kCapacity> reversed;
  for (std::size_t i = 0; i < float_count; ++i) reversed[i] = rx_symbols[float_count - 1 - i];
  for (std::size_t re = 0; re < float_count; re += 2) {
    const std::size_t im = re + 1;
    // Reversing the interleaved floats also swaps I and Q of the mirror subcarrier.
    output[re] = rx_symbols[re] * direct[re] - rx_symbols[im] * direct[im] +
                 reversed[im] * mirrored[re] + reversed[re] * mirrored[im];
    output[im] = rx_symbols[re] * direct[im] + rx_symbols[im] * direct[re] +
                 reversed[im] * mirrored[im] - reversed[re] * mirrored[re];
  }
}

template <class Size>
AIRSUM_SIMD void invert_interleaved(Size size, const float* __restrict response,
                                    double min_magnitude, float* __restrict inverse) {
  for (std::size_t i = 0; i < size.get_value(); ++i) {
    const double re = response[2 * i];
    const double im = response[2 * i + 1];
    const double magnitude = std::sqrt(re * re + im * im);
    const double weight =
        magnitude > 0 ? 1 / (magnitude * (magnitude > min_magnitude ? magnitude : min_magnitude))
                      : 0;
    inverse[2 * i] = static_cast<float>(re * weight);
    inverse[2 * i + 1] = static_cast<float>(-im * weight);
  }
}

}  // namespace

Spectrum invert_channel(const Spectrum& response, double noise_variance) {
  const double mean_power = compute_mean_power(response);
  const double min_magnitude = std::sqrt(std::min(
      std::max(2 * noise_variance, db_to_power(-30) * mean_power), db_to_power(-12) * mean_power));
  Spectrum inverse = Spectrum::make_for_overwrite(response.size());
  dispatch_on_subcarrier_count(response.size(), [&](auto size) {
    invert_interleaved(size, as_interleaved_floats(response).data(), min_magnitude,
                       as_interleaved_floats(inverse).data());
  });
  return inverse;
}

double compute_effective_gain(const Spectrum& inverse) {
  return 1 / std::sqrt(compute_mean_power(inverse));
}

const Spectrum& get_zadoff_chu_sequence(const Numerology& numerology) {
  return dsp::get_cached_table<ZadoffChuTable, kMaxActiveSubcarrierCount>(
             numerology.get_active_subcarrier_count())
      .sequence;
}

Equaliser::Equaliser(const Numerology& numerology, Sample iq_image)
    : direct_weights_(get_zadoff_chu_sequence(numerology)), image_weights_(numerology) {
  for (Sample& weight : direct_weights_) weight = std::conj(weight);
  apply_delay(numerology, direct_weights_, -kWindowBackoff);
  for (std::size_t i = 0; i < image_weights_.size(); ++i)
    image_weights_[i] = -iq_image * direct_weights_[i];
}

void Equaliser::equalise_symbol(const Spectrum& rx_symbols, Spectrum& values) const {
  dispatch_on_subcarrier_count(rx_symbols.size(), [&](auto size) {
    equalise_interleaved(size, as_interleaved_floats(rx_symbols).data(),
                         as_interleaved_floats(direct_weights_).data(),
                         as_interleaved_floats(image_weights_).data(),
                         as_interleaved_floats(values).data());
  });
}

}  // namespace airsum::phy
