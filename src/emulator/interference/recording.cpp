#include "emulator/interference/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "dsp/interpolation.hpp"

namespace airsum::emulator {
namespace {

std::size_t wrap_index(Tick index, Tick size) { return index - floor_div(index, size) * size; }

/// Sets output[n] to the periodic `input` at position n * step. For a `step` above 1 the kernel is
/// widened, which makes it the anti-aliasing filter.
void resample_periodic(std::span<const Sample> input, double step, std::span<Sample> output) {
  const double bandwidth = std::min(1.0, 1 / step);
  const double half_width = dsp::kInterpolationHalfLength / bandwidth;
  for (std::size_t n = 0; n < output.size(); ++n) {
    const double position = static_cast<double>(n) * step;
    const double first_position = std::ceil(position - half_width);
    const auto tap_count = static_cast<Tick>(position + half_width - first_position) + 1;
    std::size_t index = wrap_index(static_cast<Tick>(first_position), std::ssize(input));
    std::complex<double> sum;
    for (Tick tap = 0; tap < tap_count; ++tap) {
      const double offset = first_position + static_cast<double>(tap) - position;
      sum += std::complex<double>(input[index]) *
             dsp::evaluate_interpolation_kernel(offset * bandwidth);
      if (++index == input.size()) index = 0;
    }
    output[n] = Sample(sum * bandwidth);
  }
}

/// The highest mean power of `window_length` consecutive samples of the loop.
double find_peak_power(std::span<const Sample> samples, std::size_t window_length) {
  const auto get_power = [&](std::size_t n) {
    return std::norm(std::complex<double>(samples[n % samples.size()]));
  };
  double energy = 0;
  for (std::size_t n = 0; n < window_length; ++n) energy += get_power(n);
  double max_energy = energy;
  for (std::size_t n = 0; n < samples.size(); ++n) {
    energy += get_power(n + window_length) - get_power(n);
    max_energy = std::max(max_energy, energy);
  }
  return max_energy / static_cast<double>(window_length);
}

/// Each burst is a segment of the loop, so a free-running receiver stays aligned to reference time.
class RecordingSource final : public InterferenceSource {
 public:
  RecordingSource(SharedArray<Sample> recording, double sample_rate, Seed seed)
      : recording_(std::move(recording)),
        segment_s_(kSegmentTicks / sample_rate),
        start_index_(Random(seed).draw_index(recording_.size())) {}

  void list_bursts(double start_s, double end_s,
                   std::vector<InterferenceBurst>& bursts) const override {
    const auto get_start_s = [&](std::int64_t index) {
      return static_cast<double>(index) * segment_s_;
    };
    for (auto index = static_cast<std::int64_t>(std::floor(start_s / segment_s_));
         get_start_s(index) <= end_s; ++index) {
      bursts.push_back({get_start_s(index), get_start_s(index + 1), index});
    }
  }

  void render_burst(std::int64_t index, Tick offset, SplitComplexSpan out) const override {
    std::size_t position =
        wrap_index(start_index_ + index * kSegmentTicks + offset, std::ssize(recording_));
    for (std::size_t n = 0; n < out.size; ++n) {
      out.re[n] = recording_[position].real();
      out.im[n] = recording_[position].imag();
      if (++position == recording_.size()) position = 0;
    }
  }

 private:
  static constexpr Tick kSegmentTicks = 1 << 14;

  SharedArray<Sample> recording_;
  double segment_s_;
  Tick start_index_;
};

}  // namespace

SharedArray<Sample> prepare_recording(std::span<const Sample> samples, double recording_rate,
                                      double sample_rate) {
  constexpr double kMinSampleCount = 16;
  const double step = recording_rate / sample_rate;
  const double sample_count = std::round(static_cast<double>(samples.size()) / step);
  if (sample_count < kMinSampleCount || sample_count > kMaxRecordingSamples) {
    throw InputError(
        fmt::format("it has {:.0f} samples at phy.sample_rate = {:g}: expected {} to {}",
                    sample_count, sample_rate, kMinSampleCount, kMaxRecordingSamples));
  }
  std::vector<Sample> recording(static_cast<std::size_t>(sample_count));
  resample_periodic(samples, step, recording);
  const double peak_power =
      find_peak_power(recording, std::max<Tick>(1, ms_to_ticks(0.1, sample_rate)));
  if (peak_power == 0) throw InputError("all its samples are zero");
  if (!std::isfinite(peak_power)) throw InputError("its samples overflow float32");
  const double scale = 1 / std::sqrt(peak_power);
  for (Sample& sample : recording) sample = Sample(std::complex<double>(sample) * scale);
  return SharedArray(std::move(recording));
}

std::unique_ptr<InterferenceSource> make_recording_source(SharedArray<Sample> recording,
                                                          double sample_rate, Seed seed) {
  return std::make_unique<RecordingSource>(std::move(recording), sample_rate, seed);
}

}  // namespace airsum::emulator
