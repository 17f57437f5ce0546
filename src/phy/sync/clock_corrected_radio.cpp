#include "phy/sync/clock_corrected_radio.hpp"

#include <algorithm>
#include <numeric>

#include "dsp/interpolation.hpp"
#include "dsp/rotation.hpp"
#include "dsp/saturation.hpp"

namespace airsum::phy {
namespace {

constexpr Tick kResampleMarginTicks = dsp::kInterpolationHalfLength + 2;

Tick floor_tick(double ticks) { return static_cast<Tick>(std::floor(ticks)); }

}  // namespace

ClockCorrectedRadio::ClockCorrectedRadio(hw::Radio& radio, double normalized_carrier)
    : RadioDecorator(radio), normalized_carrier_(normalized_carrier) {
  padded_.reserve(hw::kMaxChunkSamples + 4 * kResampleMarginTicks);
  resampled_.reserve(padded_.capacity());
}

Tick ClockCorrectedRadio::to_local_tick(Tick tick) const {
  return is_passthrough() ? clock_mapping.local_tick + (tick - clock_mapping.remote_tick)
                          : clock_mapping.local_tick + floor_tick(get_local_offset(tick)) +
                                kResampleMarginTicks + 2;
}

Tick ClockCorrectedRadio::to_remote_tick(Tick local_tick) const {
  local_tick -= clock_mapping.local_tick;
  return clock_mapping.remote_tick +
         (is_passthrough()
              ? local_tick
              : floor_tick((static_cast<double>(local_tick) - clock_mapping.fractional_tick) /
                           get_resample_ratio()));
}

void ClockCorrectedRadio::apply_correction(Tick tick, double phase_cycles, double cfo_correction) {
  const double local_offset = get_local_offset(tick);
  const double phase =
      clock_mapping.phase_cycles + clock_mapping.cfo * std::floor(local_offset) + phase_cycles;
  clock_mapping = {tick, clock_mapping.local_tick + floor_tick(local_offset),
                   local_offset - std::floor(local_offset), phase - std::floor(phase),
                   clock_mapping.cfo + cfo_correction};
}

void ClockCorrectedRadio::send(Tick start, std::span<const Sample> burst, bool is_continued) {
  if (is_passthrough()) return RadioDecorator::send(to_local_tick(start), burst, is_continued);
  padded_.assign(burst.size() + 2 * (2 * kResampleMarginTicks), Sample());
  std::ranges::copy(burst, &padded_[2 * kResampleMarginTicks]);
  const Tick first = floor_tick(get_local_offset(start)) - dsp::kInterpolationHalfLength / 2;
  resampled_.resize(floor_tick(static_cast<double>(burst.size()) * get_resample_ratio()) +
                    dsp::kInterpolationHalfLength);
  dsp::resample(padded_,
                2 * kResampleMarginTicks +
                    (static_cast<double>(first) - get_local_offset(start)) / get_resample_ratio(),
                1 / get_resample_ratio(), resampled_);
  dsp::rotate_phase(resampled_,
                    clock_mapping.phase_cycles + clock_mapping.cfo * static_cast<double>(first),
                    clock_mapping.cfo);
  RadioDecorator::send(clock_mapping.local_tick + first, resampled_, is_continued);
}

hw::FaultEvent ClockCorrectedRadio::capture_ports(Tick start, hw::PortBuffers ports) {
  const std::span<Sample> output = ports.front();
  if (is_passthrough())
    return to_remote_fault(get_inner_radio().capture(to_local_tick(start), output));
  const Tick first = floor_tick(get_local_offset(start)) - kResampleMarginTicks;
  padded_.resize(floor_tick(get_local_offset(start + std::ssize(output))) + kResampleMarginTicks +
                 1 - first);
  const hw::FaultEvent fault = get_inner_radio().capture(clock_mapping.local_tick + first, padded_);
  if (fault) return to_remote_fault(fault);
  // Interpolation would hide clipping from is_saturated, so return full-scale samples.
  if (dsp::is_saturated(padded_)) {
    std::ranges::fill(output, Sample(1, 1));
    return fault;
  }
  if (removes_dc_offset) remove_dc_offset(padded_);
  dsp::rotate_phase(padded_,
                    -clock_mapping.phase_cycles - clock_mapping.cfo * static_cast<double>(first),
                    -clock_mapping.cfo);
  dsp::resample(padded_, get_local_offset(start) - static_cast<double>(first), get_resample_ratio(),
                output);
  return fault;
}

void ClockCorrectedRadio::remove_dc_offset(std::span<Sample> samples) {
  constexpr double kMaxAveragedSamples = 1e6;
  const auto count = static_cast<double>(samples.size());
  const Sample mean = std::reduce(samples.begin(), samples.end()) / static_cast<float>(count);
  dc_sample_count_ = std::min(dc_sample_count_, kMaxAveragedSamples) + count;
  dc_offset_ += (mean - dc_offset_) * static_cast<float>(count / dc_sample_count_);
  for (Sample& sample : samples) sample -= dc_offset_;
}

}  // namespace airsum::phy
