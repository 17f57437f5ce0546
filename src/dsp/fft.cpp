#include "dsp/fft.hpp"

#include <fftw3.h>

#include "core/buffer.hpp"
#include "dsp/table_cache.hpp"

namespace airsum::dsp {
namespace {

fftwf_complex* as_fftw_complex(std::span<const Sample> samples) {
  // An out-of-place complex transform does not write to its input.
  return reinterpret_cast<fftwf_complex*>(const_cast<Sample*>(samples.data()));
}

fftwf_plan make_plan(int size, int sign) {
  const Buffer<Sample> input(size, Sample());
  const Buffer<Sample> output(size, Sample());
  // FFTW_MEASURE could select different plans in different runs, which would change the rounding.
  return fftwf_plan_dft_1d(size, as_fftw_complex(input), as_fftw_complex(output), sign,
                           FFTW_ESTIMATE);
}

/// FFTW's planner is not thread-safe. get_cached_table serialises the calls of this constructor.
struct FftPlans {
  explicit FftPlans(int size)
      : forward(make_plan(size, FFTW_FORWARD)), inverse(make_plan(size, FFTW_BACKWARD)) {}

  fftwf_plan forward;
  fftwf_plan inverse;
};

}  // namespace

Fft::Fft(int size)
    : forward_plan_(get_cached_table<FftPlans, kMaxSize>(size).forward),
      inverse_plan_(get_cached_table<FftPlans, kMaxSize>(size).inverse) {}

void Fft::transform_forward(std::span<const Sample> input, std::span<Sample> output) const {
  fftwf_execute_dft(forward_plan_, as_fftw_complex(input), as_fftw_complex(output));
}

void Fft::transform_inverse(std::span<const Sample> input, std::span<Sample> output) const {
  fftwf_execute_dft(inverse_plan_, as_fftw_complex(input), as_fftw_complex(output));
}

}  // namespace airsum::dsp
