#include "emulator/interference/interferer.hpp"

#include <algorithm>
#include <array>

#include "emulator/interference/bluetooth.hpp"
#include "emulator/interference/recording.hpp"
#include "emulator/interference/wifi.hpp"

namespace airsum::emulator {
namespace {

std::unique_ptr<InterferenceSource> make_source(const InterferenceSettings& settings,
                                                double sample_rate, Seed seed) {
  // Below this duty cycle the mean gap is days long, and its tick count can overflow.
  constexpr double kMinDutyCycle = 1e-9;
  if (settings.kind == InterferenceKind::recording)
    return make_recording_source(settings.recording, sample_rate, seed);
  if (settings.kind == InterferenceKind::none || settings.duty_cycle < kMinDutyCycle)
    return nullptr;
  return settings.kind == InterferenceKind::wifi
             ? make_wifi_source(settings.duty_cycle, sample_rate, seed)
             : make_bluetooth_source(settings.duty_cycle, sample_rate, seed);
}

}  // namespace

Interferer::Interferer(const InterferenceSettings& settings, double sample_rate, Seed seed)
    : source_(make_source(settings, sample_rate, seed.derive_seed("source"))),
      sample_rate_(sample_rate),
      amplitude_(static_cast<float>(db_to_amplitude(settings.inr_db))),
      phase_seed_(seed.derive_seed("phase")) {}

void Interferer::add_samples(int node_id, const ClockModel& clock, Tick start,
                             SplitComplexSpan sum) const {
  if (!source_ || !source_->is_received_at(tuning_offset_hz_)) return;
  const auto to_reference_s = [&](Tick tick) {
    return clock.to_reference_tick(static_cast<double>(tick)) / sample_rate_;
  };
  const auto to_local_tick = [&](double time_s) -> Tick {
    return std::llround(clock.to_local_tick(time_s * sample_rate_));
  };
  const Tick end = start + static_cast<Tick>(sum.size);
  static thread_local std::vector<InterferenceBurst> bursts;
  bursts.clear();
  source_->list_bursts(to_reference_s(start - 1), to_reference_s(end + 1), bursts);
  for (const InterferenceBurst& burst : bursts) {
    const Tick burst_start = to_local_tick(burst.start_s);
    const Tick first = std::max(start, burst_start);
    const Tick count = std::min(end, to_local_tick(burst.end_s)) - first;
    if (count <= 0) continue;
    const Sample gain =
        amplitude_ * make_phasor(Random(phase_seed_.derive_seed(node_id)).draw_uniform());
    add_burst_samples(burst.index, first - burst_start, gain, sum.subspan(first - start, count));
  }
}

void Interferer::add_burst_samples(std::int64_t index, Tick offset, Sample gain,
                                   SplitComplexSpan sum) const {
  std::array<float, InterferenceSource::kMaxRenderSamples> re;
  std::array<float, InterferenceSource::kMaxRenderSamples> im;
  for (std::size_t first = 0; first < sum.size; first += re.size()) {
    const std::size_t count = std::min(re.size(), sum.size - first);
    source_->render_burst(index, offset + static_cast<Tick>(first), {re.data(), im.data(), count});
    for (std::size_t n = 0; n < count; ++n) {
      sum.re[first + n] += gain.real() * re[n] - gain.imag() * im[n];
      sum.im[first + n] += gain.real() * im[n] + gain.imag() * re[n];
    }
  }
}

}  // namespace airsum::emulator
