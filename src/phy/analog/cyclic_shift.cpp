#include "phy/analog/cyclic_shift.hpp"

#include <algorithm>

#include "dsp/fft.hpp"
#include "phy/subcarrier_kernels.hpp"

namespace airsum::phy {

Spectrum make_cyclic_shift(const Numerology& numerology, int shift, double amplitude) {
  const int count = numerology.get_active_subcarrier_count();
  Spectrum result = Spectrum::make_for_overwrite(count);
  dispatch_on_subcarrier_count(count, [&]<class Size>(Size /*size*/) {
    dsp::FftArray<Size::kCapacity> amplitudes{};
    dsp::FftArray<Size::kCapacity> values;
    amplitudes.at(shift) = static_cast<float>(amplitude);
    dsp::Fft(count).transform_forward(amplitudes, values);
    std::copy_n(values.begin(), count, result.begin());
  });
  return result;
}

Spectrum compute_shift_amplitudes(const Spectrum& values) {
  const auto count = static_cast<int>(values.size());
  Spectrum result = Spectrum::make_for_overwrite(count);
  dispatch_on_subcarrier_count(count, [&]<class Size>(Size /*size*/) {
    dsp::FftArray<Size::kCapacity> scaled;
    dsp::FftArray<Size::kCapacity> amplitudes;
    for (int i = 0; i < count; ++i) scaled[i] = values[i] / static_cast<float>(count);
    dsp::Fft(count).transform_inverse(scaled, amplitudes);
    std::copy_n(amplitudes.begin(), count, result.begin());
  });
  return result;
}

}  // namespace airsum::phy
