#include "protocol/csi/sounding.hpp"

#include <algorithm>

#include "core/vectors.hpp"
#include "phy/precoder.hpp"
#include "protocol/csi/frame_format.hpp"
#include "protocol/csi/synchronization.hpp"
#include "protocol/feedback/scheme.hpp"
#include "protocol/gain_control.hpp"
#include "protocol/link_adaptation.hpp"

namespace airsum::protocol {
namespace {

constexpr int kMaxSoundingCount = 14;
constexpr int kMaxSyncCount = 2;
/// A long sounding is always hit by interference, so it is used after this many repetitions.
constexpr int kMaxJammedCount = 2;
/// Reciprocity coefficients serve many rounds, so their pilots also average out phase jitter.
constexpr double kCalibrationPilotPeriods = 64;

double compute_pilot_snr(const phy::ChannelEstimate& estimate) {
  return estimate.get_mean_power() / estimate.noise_variance;
}

/// Returns the pilot energy to try after `periods` were too few for `weakest`.
double extend_pilot(const phy::ChannelEstimate& weakest, double periods) {
  if (!weakest.is_detected()) return 8 * std::max(periods, 2.0);
  return std::max(compute_pilot_periods(compute_pilot_snr(weakest) / periods), 2 * periods);
}

int count_periods(const phy::SoundingFormat& format) {
  return format.get_chip_count() * format.period_count;
}

}  // namespace

void send_beacon(ServerContext& context, const SoundingSchedule& schedule) {
  context.transceiver.begin_burst(schedule.beacon_start);
  context.transceiver.append_sounding(phy::get_pilot(context.numerology, 0), schedule.beacon);
  context.transceiver.end_burst();
  context.transceiver.consume_saturation_flag();
}

std::vector<phy::Spectrum> receive_despread_pilots(phy::Transceiver& transceiver,
                                                   const phy::SoundingFormat& sounding,
                                                   Tick start) {
  const phy::Numerology& numerology = transceiver.get_numerology();
  std::vector<phy::Spectrum> chips;
  chips.reserve(sounding.get_chip_count());
  for (int chip = 0; chip < sounding.get_chip_count(); ++chip) {
    chips.push_back(transceiver.receive_averaged_symbol(
        start + sounding.get_window_offset(numerology, chip), sounding.period_count));
  }
  phy::despread_chips(chips);
  return chips;
}

SoundingServer::SoundingServer(ServerContext& context) : context_(context) {
  // Builds the tables, which must not happen between a capture and its response.
  const phy::Spectrum response = phy::make_unit_response(context.numerology);
  static_cast<void>(phy::DelayProfile(context.numerology, response));
  phy::fit_comb_pilot(context.numerology, response, 1, 0, 1);
}

bool SoundingServer::is_refined_by_frames() const {
  const ProtocolSettings& settings = context_.settings;
  return !settings.uses_digital_uplink && !settings.uses_reciprocity &&
         settings.ris.driver == nullptr;
}

double SoundingServer::compute_min_pilot_periods() const {
  constexpr double kMaxPeriods = 8;
  // Keeps the energy of a sounding at a fifth of that of a short payload.
  constexpr double kPayloadSymbolsPerPeriod = 50;
  // Twice the average requirement avoids a second sounding in most rounds.
  const double periods =
      2 * get_required_snr_fraction() *
      average_min_snr_db_.transform(db_to_power).transform(compute_pilot_periods).value_or(0);
  if (uses_precise_reciprocity(context_.settings))
    return std::max(periods, kCalibrationPilotPeriods);
  if (!is_refined_by_frames() || span_ticks_ > phy::kWindowBackoff)
    return std::max(periods, kMaxPeriods);
  const auto symbol_count =
      static_cast<double>(context_.settings.get_payload_layout().get_symbol_count());
  return std::max(periods, std::clamp(symbol_count / kPayloadSymbolsPerPeriod, 0.5, kMaxPeriods));
}

AttemptFailure SoundingServer::acquire_csi(RoundState& round, ChannelState& channel) {
  channel.pilot_periods = std::max(channel.pilot_periods, compute_min_pilot_periods());
  const double min_pilot_snr = get_required_snr_fraction() * kMinPilotSnr;
  required_periods_.assign(round.participants.size(), kMaxPilotPeriods);
  AttemptFailure failure;
  int jammed_count = 0;
  int silent_count = 0;
  for (int sounding_count = 0, sync_count = 0;
       sounding_count < kMaxSoundingCount &&
       get_failure_info(failure.cause).recovery.repeat_sounding;
       ++sounding_count) {
    if (context_.settings.has_free_clocks && !round.unsynchronized_devices.empty() &&
        sync_count++ < kMaxSyncCount) {
      failure = synchronize_devices(context_, round);
      if (failure) continue;
    }
    run_sounding(round, channel);
    if (context_.transceiver.has_capture_fault()) return context_.end_attempt(round);
    const SoundingQuality quality = evaluate_sounding(round, channel);
    const bool has_min_snr =
        compute_pilot_snr(channel.uplinks.estimates[quality.weakest_index]) >= min_pilot_snr;
    // The frames' pilots replace a jammed estimate, which then only has to give the timing.
    const bool is_jam_tolerable = is_refined_by_frames() && has_min_snr;
    // A sounding that no device has sent most likely follows a jammed beacon.
    const bool is_repeated =
        quality.has_level_changed ||
        (quality.is_jammed && !is_jam_tolerable && jammed_count++ < kMaxJammedCount) ||
        (quality.is_silent && silent_count++ == 0);

    is_jammed_ = quality.is_jammed;
    if (!is_repeated && has_min_snr) {
      update_average_snr(channel, quality);
      return {};
    }

    failure = end_failed_sounding(round, quality, is_repeated);
    if (failure.cause == FailureCause::sync_failed && sync_count >= kMaxSyncCount) break;
    if (failure.cause != FailureCause::low_snr) continue;
    if (count_periods(channel.schedule.sounding) >= kMaxPilotPeriods) break;
    extend_pilots(channel, quality.weakest_index);
  }
  return failure;
}

double SoundingServer::count_energy_periods(const ChannelState& channel, std::size_t index) const {
  return count_periods(channel.schedule.sounding) * amplitudes_[index] * amplitudes_[index];
}

void SoundingServer::update_average_snr(ChannelState& channel, const SoundingQuality& quality) {
  channel.fade_depth = 1;
  if (quality.is_jammed) return;
  const double snr_db =
      power_to_db(compute_pilot_snr(channel.uplinks.estimates[quality.weakest_index]) /
                  count_energy_periods(channel, quality.weakest_index));
  const double average_db = average_min_snr_db_.value_or(snr_db);
  channel.fade_depth = db_to_power(std::max(average_db - snr_db, 0.0));
  average_min_snr_db_ = std::lerp(average_db, snr_db, 0.125);
}

void SoundingServer::extend_pilots(ChannelState& channel, std::size_t weakest_index) {
  channel.pilot_periods = std::max(extend_pilot(channel.uplinks.estimates[weakest_index],
                                                count_energy_periods(channel, weakest_index)),
                                   1.5 * channel.pilot_periods);
  for (std::size_t index = 0; const phy::ChannelEstimate& estimate : channel.uplinks.estimates) {
    const double periods = count_energy_periods(channel, index);
    const double required = 2 * compute_pilot_periods(compute_pilot_snr(estimate) / periods);
    required_periods_[index++] =
        estimate.is_detected() ? std::max(required, periods) : kMaxPilotPeriods;
  }
}

AttemptFailure SoundingServer::end_failed_sounding(RoundState& round,
                                                   const SoundingQuality& quality,
                                                   bool is_repeated) {
  const AttemptFailure reported = context_.end_attempt(round);
  if (reported && (is_repeated || reported.cause != FailureCause::missed_beacon)) return reported;
  if (quality.has_level_changed) return {0, FailureCause::saturated};
  if (is_repeated) return {0, FailureCause::interference};
  return {round.participants[quality.weakest_index].get_number(), FailureCause::low_snr};
}

void SoundingServer::run_sounding(RoundState& round, ChannelState& channel) {
  const phy::Numerology& numerology = context_.numerology;
  phy::Transceiver& transceiver = context_.transceiver;
  SoundingSchedule& schedule = channel.schedule;
  ++round.id.attempt;
  // The digital uplink and the soundings for a RIS are at peak power, and need that receive gain.
  const bool is_attenuated =
      !context_.settings.uses_digital_uplink && context_.settings.ris.driver == nullptr;
  attenuations_.clear();
  for (const DeviceId device_id : round.participants)
    attenuations_.push_back(
        is_attenuated ? pilot_power_.get_attenuation(device_id, round.participants) : 1);
  context_.send_commands(round, numerology.get_fft_size(), [&](Tick start, CommandList& commands) {
    schedule = plan_sounding(start, round.lead_ticks, round.get_participant_count(),
                             channel.pilot_periods);
    // A weaker pilot saves energy, and unlike a shorter one it still averages out phase jitter.
    amplitudes_.clear();
    for (int index = 0; const DeviceId device_id : round.participants) {
      const double fraction = std::min(channel.pilot_periods, required_periods_[index]) /
                              count_periods(schedule.sounding);
      amplitudes_.push_back(is_refined_by_frames() ? std::sqrt(std::min(fraction, 1.0)) : 1);
      commands.push_back(
          {device_id,
           StartAttemptCommand{round.id, schedule, index,
                               static_cast<float>(amplitudes_[index] * attenuations_[index])}});
      ++index;
    }
  });
  send_beacon(context_, schedule);
  if (context_.settings.uses_reciprocity) {
    SoundingSchedule second = schedule;
    second.beacon_start = schedule.get_second_beacon_start(numerology, context_.settings.pad_ticks);
    send_beacon(context_, second);
    context_.reserved_until = second.get_beacon_end(numerology) + numerology.get_fft_size();
  }

  // Filled before the capture, so that no page fault delays the response to it.
  std::vector storage(round.participants.size(), phy::ChannelEstimate{phy::Spectrum(numerology)});
  profiles_.assign(round.participants.size(), std::nullopt);
  channel.timings.resize(round.participants.size());
  const Tick start = schedule.get_sounding_start(numerology);
  // Half a period at each end of the turnaround is left for the devices' timing errors.
  transceiver.capture_type = phy::CaptureType::sounding;
  channel.noise = phy::measure_idle_noise(
      transceiver,
      schedule.get_beacon_end(numerology) +
          std::min(schedule.lead_ticks / 2, 4 * context_.settings.pad_ticks),
      start - std::min<Tick>(schedule.lead_ticks / 2,
                             numerology.get_fft_size() / 2 + context_.settings.pad_ticks));
  ++round.sounding_count;
  round.occupied_sounding_count += channel.noise.is_interference ? 1 : 0;
  transceiver.consume_saturation_flag();
  const std::vector rx_pilots = receive_despread_pilots(transceiver, schedule.sounding, start);
  channel.uplinks =
      phy::estimate_uplinks(numerology, schedule.sounding, rx_pilots, std::move(storage));

  // The fit cannot represent a long channel, and takes what remains for noise.
  constexpr int kMaxShortOrder = 12;
  const double expected_variance = channel.noise.active_band / count_periods(schedule.sounding);
  for (int index = 0; phy::ChannelEstimate& estimate : channel.uplinks.estimates) {
    if (estimate.fit.order > kMaxShortOrder ||
        estimate.noise_variance > 2 * expected_variance + 5e-4 * estimate.get_mean_power()) {
      const phy::DelayProfile& profile = profiles_[index].emplace(
          numerology, phy::remove_pilot(rx_pilots[index], phy::get_pilot(numerology, 1 + index)));
      estimate.noise_variance = std::min(
          estimate.noise_variance, std::max(1.5 * profile.get_noise_variance(), expected_variance));
    }
    ++index;
  }
  context_.wait_until(start + schedule.sounding.get_duration_ticks(numerology));
}

SoundingServer::SoundingQuality SoundingServer::evaluate_sounding(const RoundState& round,
                                                                  ChannelState& channel) {
  // The distortion that the transmitters leave in every estimate, relative to their total power.
  constexpr double kDistortion = 1e-3;
  std::vector<phy::ChannelEstimate>& estimates = channel.uplinks.estimates;
  const int period_count = count_periods(channel.schedule.sounding);
  SoundingQuality quality;
  quality.weakest_index =
      std::ranges::min_element(estimates, {}, compute_pilot_snr) - estimates.begin();
  quality.is_silent = std::ranges::none_of(estimates, &phy::ChannelEstimate::is_detected);
  double total_power = 0;
  for (const phy::ChannelEstimate& estimate : estimates) total_power += estimate.get_mean_power();
  const double pilot_noise_power = estimates[quality.weakest_index].noise_variance * period_count;
  phy::NoiseLevels& noise = channel.noise;
  if (noise.active_band > 2 * pilot_noise_power) {  // Interference covered the idle time
    noise.guard_band *= pilot_noise_power / noise.active_band;
    noise.active_band = pilot_noise_power;
  }
  // The digital uplink's rate is also limited by the distortion that the pilots show.
  channel.uplinks.noise_variance =
      std::max(noise.active_band,
               context_.settings.uses_digital_uplink ? channel.uplinks.noise_variance : 0);
  quality.is_jammed =
      pilot_noise_power > 3 * noise.active_band + kDistortion * period_count * total_power;

  for (std::size_t index = 0; index < estimates.size(); ++index)
    estimates[index].scale_amplitude(1 / amplitudes_[index]);
  const bool is_saturated = context_.transceiver.consume_saturation_flag();
  const double step_db =
      is_saturated ? phy::kSaturatedPilotStepDb
                   : compute_gain_step_db(estimate_peak_rx_power(estimates), noise.active_band);
  quality.has_level_changed = step_db != 0 && context_.transceiver.change_gain(step_db);

  for (std::size_t index = 0; index < estimates.size(); ++index) {
    estimates[index].scale_amplitude(1 / attenuations_[index]);
    if (is_saturated || quality.is_jammed || quality.is_silent) continue;
    pilot_power_.add_measurement(
        round.participants[index],
        power_to_db(estimates[index].get_mean_power() / noise.active_band + 1e-6));
  }
  // A strong device matters only if it has raised the noise of the weakest.
  if (context_.settings.uses_digital_uplink || context_.settings.ris.driver != nullptr)
    return quality;
  for (std::size_t index = 0; index < estimates.size(); ++index) {
    const double change =
        pilot_power_.get_attenuation(round.participants[index], round.participants) /
        attenuations_[index];
    quality.has_level_changed |= change < 0.3 && pilot_noise_power > 2 * noise.active_band;
  }
  return quality;
}

AttemptFailure SoundingServer::plan_frames(const RoundState& round, ChannelState& channel) {
  const std::vector<phy::ChannelEstimate>& estimates = channel.uplinks.estimates;
  // Interference hides the weaker coefficients.
  constexpr int kJammedOrder = 11;
  int fit_order = is_jammed_ ? kJammedOrder : 0;
  // The span decays slowly, so that fading does not switch the numerology back and forth.
  span_ticks_ = round.failure_count > 0 ? span_ticks_ : span_ticks_ * 15 / 16;
  for (std::size_t index = 0; index < estimates.size(); ++index) {
    fit_order = std::max<int>(fit_order, estimates[index].fit.order);
    if (const auto& profile = profiles_[index])
      span_ticks_ = std::max(span_ticks_, profile->get_span_ticks());
  }
  FrameFormat& format = channel.format =
      select_frame_format(context_.settings, round.get_participant_count(), fit_order, span_ticks_);

  int max_advance_ticks = 0;
  channel.weakest_gain = std::numeric_limits<double>::infinity();
  for (std::size_t index = 0; index < estimates.size(); ++index) {
    const phy::ChannelEstimate& estimate = estimates[index];
    const auto& profile = profiles_[index];
    if (profile && exceeds_cyclic_prefix(format, *profile))
      return {round.participants[index].get_number(), FailureCause::delay_spread};
    channel.timings[index] =
        compute_uplink_timing(format, estimate.fit.delay_ticks,
                              profile ? profile->get_first_delay_ticks()
                                      : static_cast<int>(std::floor(estimate.fit.delay_ticks)) - 1);
    max_advance_ticks = std::max(max_advance_ticks, std::abs(channel.timings[index].advance_ticks));
    channel.weakest_gain =
        std::min(channel.weakest_gain, phy::compute_effective_gain(phy::invert_channel(
                                           estimate.response, channel.noise.active_band)));
  }
  format.guard_ticks =
      compute_guard_ticks(context_.settings, max_advance_ticks + format.delay_span_ticks);
  return {};
}

FailureCause SoundingDevice::receive_beacon() {
  const ProtocolSettings& settings = context_.settings;
  const phy::Numerology& numerology = context_.numerology;
  const SoundingSchedule& schedule = context_.attempt.schedule;
  const int period_count = schedule.beacon.period_count;
  phy::Transceiver& transceiver = context_.transceiver;
  transceiver.consume_saturation_flag();
  const phy::Spectrum rx_pilot = transceiver.receive_averaged_symbol(
      schedule.beacon_start + schedule.beacon.get_window_offset(numerology, 0), period_count);
  downlink_ = phy::estimate_channel(numerology, rx_pilot, phy::get_pilot(numerology, 0));
  raw_downlink_ = phy::remove_pilot(rx_pilot, phy::get_pilot(numerology, 0));
  if (transceiver.consume_saturation_flag() && transceiver.change_gain(phy::kSaturatedPilotStepDb))
    return FailureCause::saturated;
  if (!downlink_.is_detected() || transceiver.has_capture_fault())
    return FailureCause::missed_beacon;

  // A gain change shifts the receiver's phase. The grant has its own pilot, so that matters only
  // with reciprocity.
  const double step_db =
      compute_gain_step_db(downlink_.get_mean_power(), downlink_.noise_variance * period_count);
  if (step_db != 0 && transceiver.change_gain(step_db) && settings.uses_reciprocity)
    return FailureCause::saturated;

  context_.rx_offset_ticks = std::llround(downlink_.fit.delay_ticks);
  context_.timing_advance_ticks = 0;
  // The offset of a free clock would otherwise accumulate.
  if (settings.has_free_clocks)
    context_.radio.clock_mapping.remote_tick -= std::exchange(context_.rx_offset_ticks, 0);
  return FailureCause::none;
}

void SoundingDevice::send_pilot() {
  const StartAttemptCommand& attempt = context_.attempt;
  phy::Spectrum pilot = phy::get_pilot(context_.numerology, 1 + attempt.participant_index);
  scale_values(as_interleaved_floats(pilot), attempt.pilot_amplitude);
  context_.transceiver.begin_burst(
      context_.get_tx_start(attempt.schedule.get_sounding_start(context_.numerology)));
  context_.transceiver.append_sounding(pilot, attempt.schedule.sounding, attempt.participant_index);
  context_.tx_stats.signalling_energy += context_.transceiver.end_burst();
}

}  // namespace airsum::protocol
