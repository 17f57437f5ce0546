#include "phy/ofdm.hpp"

#include <algorithm>

#include "core/simd.hpp"
#include "core/vectors.hpp"
#include "phy/subcarrier_kernels.hpp"

namespace airsum::phy {
namespace {

/// A sideband has as many floats as there are active subcarriers.
template <class Size>
AIRSUM_SIMD void scale_sideband(Size size, const float* __restrict input, float* __restrict output,
                                float factor) {
  for (std::size_t i = 0; i < size.get_value(); ++i) output[i] = factor * input[i];
}

void copy_sideband(std::span<const Sample> source, std::span<Sample> destination, float factor) {
  dispatch_on_subcarrier_count(2 * source.size(), [&](auto size) {
    scale_sideband(size, as_interleaved_floats(source).data(),
                   as_interleaved_floats(destination).data(), factor);
  });
}

}  // namespace

Ofdm::Ofdm(const Numerology& numerology)
    : numerology_(numerology),
      fft_(numerology.get_fft_size()),
      tx_scale_(
          static_cast<float>(std::sqrt(kPeakPower / numerology.get_active_subcarrier_count()))),
      rx_scale_(std::sqrt(static_cast<float>(numerology.get_active_subcarrier_count()))),
      tx_bins_(numerology.get_fft_size(), Sample()),
      waveform_(tx_bins_),
      rx_bins_(tx_bins_) {}

void Ofdm::load_symbol(const Spectrum& spectrum) {
  const std::size_t width = spectrum.size() / 2;
  copy_sideband(std::span(spectrum).first(width), std::span(tx_bins_).last(width), tx_scale_);
  copy_sideband(std::span(spectrum).last(width), std::span(tx_bins_).subspan(1), tx_scale_);
  fft_.transform_inverse(tx_bins_, waveform_);
}

void Ofdm::write_periodic(int cp_length, std::span<Sample> output) const {
  const std::size_t fft_size = waveform_.size();
  std::size_t offset = (fft_size - cp_length) & (fft_size - 1);
  while (!output.empty()) {
    const std::size_t count = std::min(fft_size - offset, output.size());
    std::copy_n(&waveform_[offset], count, output.begin());
    output = output.subspan(count);
    offset = 0;
  }
}

void Ofdm::demodulate_symbol(std::span<const Sample> samples, Spectrum& spectrum) {
  const std::size_t fft_size = waveform_.size();
  const std::size_t period_count = samples.size() / fft_size;
  std::copy_n(samples.begin(), fft_size, waveform_.begin());
  for (std::size_t i = 1; i < period_count; ++i) {
    add_scaled(as_interleaved_floats(waveform_),
               as_interleaved_floats(samples.subspan(i * fft_size)), 1);
  }
  fft_.transform_forward(waveform_, rx_bins_);
  const float factor = rx_scale_ / static_cast<float>(fft_size * period_count);
  const std::size_t width = spectrum.size() / 2;
  copy_sideband(std::span(rx_bins_).last(width), spectrum, factor);
  copy_sideband(std::span(rx_bins_).subspan(1, width), std::span(spectrum).last(width), factor);
}

float Ofdm::get_guard_band_power() const {
  const int fft_size = numerology_.get_fft_size();
  const int count = numerology_.get_active_subcarrier_count();
  // The three bins at the Nyquist frequency may hold a dither and its image.
  const std::size_t width = (fft_size - count) / 2 - 2;
  const double energy =
      compute_squared_norm(
          as_interleaved_floats(std::span(rx_bins_).subspan(count / 2 + 1, width))) +
      compute_squared_norm(
          as_interleaved_floats(std::span(rx_bins_).subspan(fft_size / 2 + 2, width)));
  return static_cast<float>(energy * count /
                            (2.0 * static_cast<double>(width) * fft_size * fft_size));
}

}  // namespace airsum::phy
