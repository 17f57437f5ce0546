#include "hw/virtual_usrp/converter_filters.hpp"

#include <algorithm>

#include "core/simd.hpp"

namespace airsum::hw::virtual_usrp {

AIRSUM_SIMD void apply_droop(std::span<const Sample> input, float tap, std::span<Sample> output) {
  const float* __restrict x = as_interleaved_floats(input).data();
  float* __restrict y = as_interleaved_floats(output).data();
  for (std::size_t n = 0; n < 2 * output.size(); ++n)
    y[n] = (1 - 2 * tap) * x[n + 2] + tap * (x[n] + x[n + 4]);
}

void TxPipeline::begin_burst(const ConverterFilters& filters) {
  filters_ = filters;
  delay_line_.assign(filters.truncated_ticks + 1, Sample());
  elapsed_ticks_ = 0;
}

void TxPipeline::process_packet(std::span<Sample> samples) {
  if (filters_.truncated_ticks > 0) {
    delay_line_.insert(delay_line_.end(), samples.begin(), samples.end());
    apply_droop(delay_line_, filters_.droop_tap, samples);
    delay_line_.erase(delay_line_.begin(), delay_line_.begin() + std::ssize(samples));
  }
  // The amplifier's gain rises from 0, and its phase settles with it.
  constexpr double kTimeConstantCount = 10;
  const auto settled_ticks = static_cast<Tick>(kTimeConstantCount * filters_.settling_ticks);
  for (Tick n = 0; n < std::min(std::ssize(samples), settled_ticks - elapsed_ticks_); ++n) {
    const double remainder =
        std::exp(-static_cast<double>(elapsed_ticks_ + n) / filters_.settling_ticks);
    samples[n] *= Sample(std::polar(1 - remainder, remainder));
  }
  elapsed_ticks_ += std::ssize(samples);
}

}  // namespace airsum::hw::virtual_usrp
