#include "hw/software_fading/software_fading_emulator.hpp"

#include <cassert>

#include "core/buffer.hpp"
#include "core/vectors.hpp"
#include "dsp/saturation.hpp"

namespace airsum::hw {

class SoftwareFadingEmulator::FadingRadio final : public RadioDecorator {
 public:
  FadingRadio(SoftwareFadingEmulator& emulator, Radio& radio, DeviceId device_id)
      : RadioDecorator(radio), emulator_(emulator), device_id_(device_id) {}

  // The output has the length of the input, so that it cannot overlap the next burst. The truncated
  // filter tail is outside every receiver's FFT window.
  void send(Tick start, std::span<const Sample> burst, bool is_continued) override {
    update_filter(start, db_to_amplitude(-kHeadroomDb));
    samples_.assign(burst.size() + filter_.taps.size() - 1, Sample());
    std::ranges::copy(burst, samples_.begin() + get_history_ticks());
    apply_filter(std::span(samples_).first(burst.size()));
    RadioDecorator::send(start, std::span(samples_).first(burst.size()), is_continued);
  }

  // The fading model has one antenna per device.
  [[nodiscard]] std::size_t get_rx_port_count() const override { return 1; }

  FaultEvent capture_ports(Tick start, PortBuffers ports) override {
    assert(ports.size() == 1);
    const std::span<Sample> out = ports.front();
    update_filter(start, 1);
    samples_.resize(out.size() + filter_.taps.size() - 1);
    const FaultEvent fault = get_inner_radio().capture(start - get_history_ticks(), samples_);
    // Saturation is detected from clipped samples, so a saturated capture must not be filtered.
    if (fault || dsp::is_saturated(samples_)) {
      std::copy_n(samples_.begin() + get_history_ticks(), out.size(), out.begin());
    } else {
      apply_filter(out);
    }
    return fault;
  }

 private:
  /// Number of past input samples that one output sample depends on.
  [[nodiscard]] Tick get_history_ticks() const {
    return filter_.first_delay + std::ssize(filter_.taps) - 1;
  }

  void update_filter(Tick tick, double gain) {
    std::unique_lock lock(emulator_.mutex_);
    const std::uint64_t epoch = emulator_.epoch_;
    pattern_ = emulator_.pattern_;
    lock.unlock();
    emulator_.propagation_.draw_paths(0, device_id_.get_number(), epoch,
                                      static_cast<double>(tick) / emulator_.sample_rate_, pattern_,
                                      paths_);
    filter_.design_taps(paths_, 0, emulator_.sample_rate_, gain);
    const double excess_gain =
        std::sqrt(compute_squared_norm(as_interleaved_floats(filter_.taps))) / gain /
        db_to_amplitude(kHeadroomDb);
    if (excess_gain > 1)
      scale_values(as_interleaved_floats(filter_.taps), static_cast<float>(1 / excess_gain));
  }

  /// Filters samples_ into `out`, which may alias samples_.
  void apply_filter(std::span<Sample> out) {
    constexpr std::size_t kStride = emulator::MultipathFilter::kStride;
    const std::size_t output_count = ceil_div(out.size(), kStride) * kStride;
    const std::size_t input_count = output_count + filter_.taps.size() - 1;
    split_buffer_.assign(2 * (input_count + output_count), 0);
    float* input = split_buffer_.data();
    const emulator::SplitComplexSpan sum{input + 2 * input_count,
                                         input + 2 * input_count + output_count, output_count};
    for (std::size_t n = 0; n < samples_.size(); ++n) {
      input[n] = samples_[n].real();
      input[input_count + n] = samples_[n].imag();
    }
    filter_.accumulate({input, input + input_count, input_count}, sum);
    for (std::size_t n = 0; n < out.size(); ++n) out[n] = {sum.re[n], sum.im[n]};
  }

  SoftwareFadingEmulator& emulator_;
  DeviceId device_id_;
  RisPattern pattern_;
  std::vector<emulator::Path> paths_;
  emulator::MultipathFilter filter_;
  Buffer<Sample> samples_;
  Buffer<float> split_buffer_;
};

SoftwareFadingEmulator::SoftwareFadingEmulator(const emulator::ChannelSettings& settings,
                                               Seed testbed_seed, Seed trial_seed)
    : sample_rate_(settings.sample_rate),
      propagation_(settings.fading, settings.geometry, settings.ris, testbed_seed, trial_seed,
                   settings.trace),
      pattern_(settings.ris.shape.make_default_pattern()) {}

SoftwareFadingEmulator::~SoftwareFadingEmulator() = default;

Radio& SoftwareFadingEmulator::wrap_radio(Radio& radio, DeviceId device_id) {
  return *radios_.emplace_back(std::make_unique<FadingRadio>(*this, radio, device_id));
}

void SoftwareFadingEmulator::set_epoch(std::uint64_t epoch) {
  const std::scoped_lock lock(mutex_);
  epoch_ = epoch;
}

RisPattern SoftwareFadingEmulator::get_pattern() {
  const std::scoped_lock lock(mutex_);
  return pattern_;
}

void SoftwareFadingEmulator::set_pattern(const RisPattern& pattern) {
  const std::scoped_lock lock(mutex_);
  pattern_ = pattern;
}

}  // namespace airsum::hw
