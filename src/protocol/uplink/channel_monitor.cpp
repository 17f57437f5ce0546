#include "protocol/uplink/channel_monitor.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/vectors.hpp"
#include "phy/precoder.hpp"

namespace airsum::protocol {
namespace {

std::complex<double> correlate_responses(const phy::ResponseMeasurement& a,
                                         const phy::ResponseMeasurement& b) {
  std::complex<double> product;
  for (std::size_t n = 0; n < a.coefficients.size(); ++n)
    product += a.coefficients[n] * std::conj(b.coefficients[n]);
  return product;
}

/// Returns the squared distance of two responses, relative to their power, without their noise. A
/// common phase is left out, because a carrier offset causes that too.
double compute_relative_change(const phy::ResponseMeasurement& a,
                               const phy::ResponseMeasurement& b) {
  const double energy = a.compute_energy() + b.compute_energy();
  const double noise = static_cast<double>(a.coefficients.size()) * (a.variance + b.variance);
  const double distance = energy - 2 * std::abs(correlate_responses(a, b));
  // On a flat channel, the phase holds half of the change.
  return distance > 2 * noise ? 2 * (distance - noise) / (energy / 2) : 0;
}

}  // namespace

void DopplerEstimator::begin_attempt(Tick tick) {
  constexpr double kMinDopplerHz = 0.2;
  if (!std::exchange(has_detected_, false))
    doppler_hz_ = doppler_hz_ > kMinDopplerHz ? doppler_hz_ / 2 : 0;
  reference_tick_ = tick;
}

bool DopplerEstimator::add_change(Tick tick, double change) {
  constexpr double kMinChange = 0.02;
  if (tick <= reference_tick_) return false;
  // Under Clarke's model the change is (2 pi f t)^2 / 2.
  const double doppler_hz = std::sqrt(2 * std::max(change, kMinChange)) * sample_rate_ /
                            (kTwoPi * static_cast<double>(tick - reference_tick_));
  if (change < kMinChange) {
    doppler_hz_ = std::min(doppler_hz_, 1.5 * doppler_hz);
    return false;
  }
  doppler_hz_ =
      doppler_hz_ > 0 ? doppler_hz_ * std::pow(doppler_hz / doppler_hz_, 0.25) : doppler_hz;
  has_detected_ = true;
  reference_tick_ = tick;
  return true;
}

void RotationDetector::add_step(const phy::ResponseMeasurement& previous,
                                const phy::ResponseMeasurement& current) {
  // About 10 degrees, which is far above the jitter of a shared reference.
  constexpr double kMinPhaseChange = 0.015;
  const std::complex<double> product = correlate_responses(current, previous);
  const double mean_energy = std::midpoint(previous.compute_energy(), current.compute_energy());
  const double phase_change = (std::abs(product) - product.real()) / mean_energy;
  phase_change_ += phase_change;
  other_change_ += 1 - std::abs(product) / mean_energy;
  large_step_count_ += phase_change > kMinPhaseChange ? 1 : 0;
}

bool RotationDetector::is_rotating() const {
  // Fading and noise change the magnitudes about as much as the common phase.
  constexpr double kMinChangeRatio = 8;
  return large_step_count_ >= 2 && phase_change_ > kMinChangeRatio * other_change_;
}

void ChannelMonitor::begin_attempt(const ChannelState& channel, Tick now) {
  format_ = channel.format;
  noise_power_ = channel.noise.active_band;
  initial_gain_ = weakest_gain_ = channel.weakest_gain;
  mean_weakest_power_ = weakest_gain_ * weakest_gain_;
  frame_count_ = 1;
  reference_divisor_.reset();
  uplinks_.clear();
  const SoundingSchedule& schedule = channel.schedule;
  const Tick tick = schedule.get_sounding_start(settings_.numerology) +
                    schedule.sounding.get_duration_ticks(settings_.numerology) / 2;
  doppler_.begin_attempt(schedule.has_sounding() ? tick : now);
  for (std::size_t index = 0; index < channel.timings.size(); ++index) {
    const phy::ChannelEstimate& estimate = channel.uplinks.estimates[index];
    const double rms_gain = std::sqrt(estimate.get_mean_power());
    Uplink& uplink =
        uplinks_.emplace_back(channel.timings[index].residual_delay_ticks, rms_gain, rms_gain);
    // Otherwise the frames have other polynomials than the sounding.
    if (format_.delay_span_ticks > 0) continue;
    const auto coefficients = std::span(estimate.fit.coefficients).first(estimate.fit.order);
    uplink.csi = {tick, {{coefficients.begin(), coefficients.end()}, estimate.noise_variance}};
    uplink.csi.response.coefficients.resize(format_.response_order);
    uplink.reference = uplink.csi.response;
    uplink.is_measured = uplink.is_new = true;
  }
}

void ChannelMonitor::measure_pilot(std::size_t index, Tick tick, const phy::Spectrum& values,
                                   double amplitude) {
  const phy::Numerology& numerology = format_.numerology;
  Uplink& uplink = uplinks_[index];
  phy::Spectrum aligned = phy::remove_comb_sequence(numerology, values);
  phy::apply_delay(numerology, aligned, -uplink.delay_ticks);
  phy::ResponseMeasurement response =
      phy::fit_comb_pilot(numerology, aligned, format_.comb_spacing,
                          static_cast<int>(index) % format_.comb_spacing, format_.response_order);
  scale_values(as_interleaved_floats(response.coefficients), static_cast<float>(1 / amplitude));
  response.variance /= amplitude * amplitude;
  const double energy = response.compute_energy();
  if (energy < (10 + 2 * format_.response_order) * response.variance) {
    // The device was silent or is in a deep fade. A stronger pilot tells which.
    ++uplink.missed_pilot_count;
    uplink.rms_gain /= 2;
    uplink.effective_gain = std::min(uplink.effective_gain, uplink.rms_gain);
    return;
  }
  uplink.missed_pilot_count = 0;
  uplink.rms_gain = std::sqrt(energy / numerology.get_active_subcarrier_count());
  uplink.effective_gain = phy::compute_effective_gain(phy::invert_channel(
      phy::evaluate_polynomials(numerology, response.coefficients), noise_power_));
  if (uplink.is_measured) {
    uplink.rotation.add_step(uplink.csi.response, response);
  } else {
    uplink.reference = response;
  }
  uplink.csi = {tick, response};
  uplink.is_measured = uplink.is_new = true;
}

void ChannelMonitor::finish_pilots(Tick tick) {
  constexpr int kAveragingCount = 16;
  weakest_gain_ = std::ranges::min(uplinks_ | std::views::transform(&Uplink::effective_gain));
  frame_count_ = std::min(frame_count_ + 1, kAveragingCount);
  mean_weakest_power_ =
      std::lerp(mean_weakest_power_, weakest_gain_ * weakest_gain_, 1.0 / frame_count_);
  if (!has_csi()) return;

  // The median ignores a device that is in a fade or has a fault.
  std::array<double, phy::kMaxDevices> storage{};
  const std::span changes = std::span(storage).first(uplinks_.size());
  for (auto&& [change, uplink] : std::views::zip(changes, uplinks_))
    change = compute_relative_change(uplink.reference, uplink.csi.response);
  const auto median = changes.begin() + (std::ssize(changes) - 1) / 2;
  std::ranges::nth_element(changes, median);
  if (!doppler_.add_change(tick, *median)) return;
  for (Uplink& uplink : uplinks_) uplink.reference = uplink.csi.response;
}

void ChannelMonitor::add_level(Tick tick, double divisor) {
  // The weakest channel changes about five times as fast as a typical one, relative to its power.
  constexpr double kChangeRatio = 0.2;
  if (!uplinks_.empty() || !std::isfinite(divisor)) return;
  if (!reference_divisor_ ||
      doppler_.add_change(tick,
                          kChangeRatio * std::pow(std::log(divisor / *reference_divisor_), 2)))
    reference_divisor_ = divisor;
}

void ChannelMonitor::scale_gain_bound(double factor) {
  if (!uplinks_.empty()) return;
  weakest_gain_ = std::max(weakest_gain_ * factor, initial_gain_);
}

std::optional<std::size_t> ChannelMonitor::find_absent_participant() const {
  constexpr int kMaxMissedPilots = 4;
  const auto absent = std::ranges::find_if(
      uplinks_, [](const Uplink& uplink) { return uplink.missed_pilot_count >= kMaxMissedPilots; });
  return absent == uplinks_.end() ? std::nullopt
                                  : std::optional<std::size_t>(absent - uplinks_.begin());
}

AttemptFailure ChannelMonitor::find_carrier_offset(std::span<const DeviceId> participants) const {
  const auto is_rotating = [](const Uplink& uplink) { return uplink.rotation.is_rotating(); };
  const auto first = std::ranges::find_if(uplinks_, is_rotating);
  if (settings_.has_free_clocks || first == uplinks_.end()) return {};
  const bool is_common = uplinks_.size() > 1 && std::ranges::all_of(uplinks_, is_rotating);
  return {is_common ? 0 : participants[first - uplinks_.begin()].get_number(),
          FailureCause::phase_error};
}

void ChannelMonitor::clear_feedback() {
  for (Uplink& uplink : uplinks_) uplink.is_new = false;
}

double ChannelMonitor::get_weakest_gain() const {
  // The last limit bounds the repetitions. A lasting fade needs a new sounding.
  return std::max({weakest_gain_, 0.5 * std::sqrt(mean_weakest_power_), 0.2 * initial_gain_});
}

double ChannelMonitor::get_pilot_amplitude(std::size_t index) const {
  // Below 1, because the cyclic prefix can raise the mean power.
  constexpr double kMaxAmplitude = 0.95;
  // A prediction amplifies the noise of the pilots.
  constexpr double kPredictionBoost = 3;
  // For a short payload on a static channel, the pilots' energy matters more.
  constexpr double kEnergySavingBoost = 2.2;
  constexpr std::size_t kMaxShortSymbolCount = 100;
  const bool is_short = settings_.get_payload_layout().get_symbol_count() <= kMaxShortSymbolCount;
  const double boost = is_short && get_doppler_hz() == 0 ? kEnergySavingBoost : kPredictionBoost;
  const double rx_amplitude = boost * std::max(weakest_gain_, std::sqrt(mean_weakest_power_));
  return std::min(rx_amplitude / uplinks_[index].rms_gain, kMaxAmplitude);
}

}  // namespace airsum::protocol
