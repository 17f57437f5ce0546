#include "phy/sounding.hpp"

#include <algorithm>
#include <bit>

#include "core/random.hpp"
#include "core/simd.hpp"
#include "dsp/table_cache.hpp"
#include "phy/subcarrier_kernels.hpp"

namespace airsum::phy {
namespace {

struct PilotTable {
  explicit PilotTable(int subcarrier_count) : pilots(1 + kBlockPilot, Spectrum(subcarrier_count)) {
    const std::array points{make_phasor(0.125), make_phasor(0.375), make_phasor(0.625),
                            make_phasor(0.875)};
    for (std::size_t n = 0; n < pilots.size(); ++n) {
      for (int i = 0; i < subcarrier_count; ++i)
        pilots[n][i] = points[Seed(n).generate_u64(i) >> 62];
    }
  }

  std::vector<Spectrum> pilots;
};

template <class Size>
AIRSUM_SIMD void apply_normalized_butterfly(Size size, float* __restrict a, float* __restrict b) {
  for (std::size_t i = 0; i < 2 * size.get_value(); ++i) {
    const float sum = a[i] + b[i];
    b[i] = (a[i] - b[i]) / 2;
    a[i] = sum / 2;
  }
}

/// The sum over subcarriers of the residual (rx_symbols - fitted) times `fitted` at the mirror
/// subcarrier.
template <class Size>
AIRSUM_SIMD Sample correlate_mirrors(Size size, const float* rx_symbols, const float* fitted) {
  const std::size_t float_count = 2 * size.get_value();
  std::array<float, 2 * Size::kCapacity> reversed;  // Reversal also swaps I and Q
  for (std::size_t i = 0; i < float_count; ++i) reversed[i] = fitted[float_count - 1 - i];
  float re = 0;
  float im = 0;
#pragma omp simd reduction(+ : re, im)
  for (std::size_t i = 0; i < float_count; i += 2) {
    const float residual_re = rx_symbols[i] - fitted[i];
    const float residual_im = rx_symbols[i + 1] - fitted[i + 1];
    re += residual_re * reversed[i + 1] - residual_im * reversed[i];
    im += residual_re * reversed[i] + residual_im * reversed[i + 1];
  }
  return {re, im};
}

/// Estimates the receiver's IQ image by regressing the fit residuals on the mirrored responses.
class IqImageEstimator {
 public:
  void add_measurement(const Spectrum& rx_symbols, const Spectrum& pilot,
                       const ChannelEstimate& estimate) {
    const Spectrum fitted = multiply_elementwise(estimate.response, pilot);
    const std::complex<double> correlation =
        dispatch_on_subcarrier_count(fitted.size(), [&](auto size) {
          return correlate_mirrors(size, as_interleaved_floats(rx_symbols).data(),
                                   as_interleaved_floats(fitted).data());
        });
    // A device's transmit image adds to the variance of its estimate, so a strong device cannot
    // dominate.
    const double energy = static_cast<double>(fitted.size()) * estimate.get_mean_power();
    const double variance = estimate.noise_variance + kTypicalImagePower * energy;
    weighted_sum_ += correlation / variance;
    weight_sum_ += energy / variance;
  }

  /// Shrunk towards zero, which bounds the error of a noisy fit.
  [[nodiscard]] Sample get_image() const {
    return Sample(weighted_sum_ / (weight_sum_ + 1 / kTypicalImagePower));
  }

 private:
  static constexpr double kTypicalImagePower = 1e-4;
  std::complex<double> weighted_sum_;
  double weight_sum_ = 0;
};

}  // namespace

const Spectrum& get_pilot(const Numerology& numerology, int pilot_index) {
  return dsp::get_cached_table<PilotTable, kMaxActiveSubcarrierCount>(
             numerology.get_active_subcarrier_count())
      .pilots.at(pilot_index);
}

int SoundingFormat::get_chip_count() const {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(transmitter_count)));
}

void despread_chips(std::span<Spectrum> spectra) {
  for (std::size_t bit = 1; bit < spectra.size(); bit *= 2) {
    for (std::size_t n = 0; n < spectra.size(); ++n) {
      if ((n & bit) != 0) continue;
      dispatch_on_subcarrier_count(spectra[n].size(), [&](auto size) {
        apply_normalized_butterfly(size, as_interleaved_floats(spectra[n]).data(),
                                   as_interleaved_floats(spectra[n + bit]).data());
      });
    }
  }
}

SoundingResult estimate_uplinks(const Numerology& numerology, const SoundingFormat& sounding,
                                std::span<const Spectrum> rx_symbols,
                                std::vector<ChannelEstimate> reused_storage) {
  SoundingResult result{std::move(reused_storage), 0, {}};
  result.estimates.clear();
  IqImageEstimator image_estimator;
  for (int participant_index = 0; participant_index < sounding.transmitter_count;
       ++participant_index) {
    const Spectrum& device_pilot = get_pilot(numerology, 1 + participant_index);
    image_estimator.add_measurement(rx_symbols[participant_index], device_pilot,
                                    result.estimates.emplace_back(estimate_channel(
                                        numerology, rx_symbols[participant_index], device_pilot)));
  }
  // A strong device's noise estimate includes its distortion, so use that of the weakest device.
  const auto weakest =
      std::ranges::min_element(result.estimates, {}, &ChannelEstimate::get_mean_power);
  result.noise_variance =
      weakest->noise_variance * sounding.get_chip_count() * sounding.period_count;
  result.iq_image = image_estimator.get_image();
  return result;
}

}  // namespace airsum::phy
