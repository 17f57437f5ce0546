#include "protocol/csi/reciprocity.hpp"

#include <numeric>

#include "phy/reciprocity_estimator.hpp"
#include "protocol/csi/frame_format.hpp"
#include "protocol/link_adaptation.hpp"

namespace airsum::protocol {
namespace {

/// Interpolates `values`, which are smooth apart from a delay, onto the subcarriers of `to`.
phy::Spectrum resample_spectrum(const phy::Numerology& from, phy::Spectrum values,
                                const phy::Numerology& to) {
  if (from == to) return values;
  const double delay_ticks =
      phy::estimate_channel(from, values, phy::make_unit_response(from)).fit.delay_ticks;
  phy::apply_delay(from, values, -delay_ticks);
  const int width = from.get_active_subcarrier_count() / 2;
  phy::Spectrum result(to);
  for (int index = 0; Sample& value : result) {
    const double offset = static_cast<double>(to.get_subcarrier_offset(index++)) *
                          from.get_fft_size() / to.get_fft_size();
    // The two sidebands are two subcarriers apart.
    const double position =
        width - 0.5 + (std::abs(offset) < 1 ? offset / 2 : offset - std::copysign(0.5, offset));
    const int lower = std::clamp(static_cast<int>(position), 0, 2 * width - 2);
    value =
        values[lower] + static_cast<float>(position - lower) * (values[lower + 1] - values[lower]);
  }
  phy::apply_delay(to, result, delay_ticks);
  return result;
}

}  // namespace

AttemptFailure ReciprocityServer::calibrate_if_stale(RoundState& round, ChannelState& channel) {
  if (!state_.is_stale(round.participants, context_.get_rx_gain_db())) return {};
  const Tick start = context_.get_time_ticks();
  AttemptFailure failure = sounding_.acquire_csi(round, channel);
  if (!failure) {
    failure = sounding_.plan_frames(round, channel);
    if (failure) context_.end_attempt(round);
  }
  if (!failure) {
    context_.send_commands(round, 0, [&](Tick /*start*/, CommandList& commands) {
      for (std::size_t index = 0; const DeviceId device_id : round.participants) {
        const phy::ChannelEstimate& uplink = channel.uplinks.estimates[index++];
        commands.push_back(
            {device_id, ReciprocityUpdate{round.id, uplink.fit, uplink.noise_variance}});
      }
    });
    failure = context_.collect_reports(round, round.participants);
  }
  if (!failure) state_.record_calibration(round.participants, channel, context_.get_rx_gain_db());
  round.reciprocity_calibration_ticks += context_.get_time_ticks() - start;
  return failure;
}

double ReciprocityServer::compute_min_snr() const {
  return db_to_power(context_.settings.min_snr_db - state_.get_margin_db());
}

void ReciprocityServer::start_attempt(RoundState& round, ChannelState& channel) {
  // Paths that had faded in the calibration can return in a later round.
  constexpr int kOrderMargin = 3;
  const phy::Numerology& numerology = context_.numerology;
  SoundingSchedule& schedule = channel.schedule;
  const double min_snr = compute_min_snr();
  ++round.id.attempt;
  channel.noise = state_.get_noise();
  channel.uplinks = {{}, channel.noise.active_band, state_.get_iq_image()};
  channel.timings.clear();
  channel.fade_depth = 1;
  channel.weakest_gain = std::sqrt(min_snr * channel.noise.active_band);
  channel.format = select_frame_format(context_.settings, 1, state_.get_fit_order() + kOrderMargin,
                                       state_.get_span_ticks());
  channel.format.guard_ticks =
      compute_guard_ticks(context_.settings, numerology.get_fft_size() / 2);
  context_.send_commands(round, numerology.get_fft_size(), [&](Tick start, CommandList& commands) {
    schedule = plan_beacon(start, round.lead_ticks, round.get_participant_count(), min_snr);
    for (int index = 0; const DeviceId device_id : round.participants)
      commands.push_back({device_id, StartAttemptCommand{round.id, schedule, index++}});
  });
  send_beacon(context_, schedule);
  context_.reserved_until = schedule.get_sounding_start(numerology);
}

void ReciprocityServer::update_drift(const RoundState& round,
                                     std::span<const std::complex<double>> reference_errors) {
  // Relative errors. A phase error is of first order with iq mapping, and of second order with
  // real.
  constexpr double kMaxIqDrift = 0.06;
  constexpr double kMaxRealDrift = 0.1;
  const double limit = context_.settings.mapping == phy::Mapping::iq ? kMaxIqDrift : kMaxRealDrift;
  for (std::size_t index = 0; index < reference_errors.size(); ++index)
    state_.update_drift(round.participants[index], reference_errors[index], limit);
}

phy::ChannelEstimate ReciprocityDevice::interpolate_downlink(
    const phy::ChannelEstimate& first_downlink) {
  const phy::Numerology& numerology = context_.numerology;
  const SoundingSchedule& schedule = context_.attempt.schedule;
  const Tick second_start =
      schedule.get_second_beacon_start(numerology, context_.settings.pad_ticks);
  phy::ChannelEstimate downlink =
      phy::estimate_channel(numerology,
                            context_.transceiver.receive_averaged_symbol(
                                second_start + schedule.beacon.get_window_offset(numerology, 0),
                                schedule.beacon.period_count),
                            phy::get_pilot(numerology, 0));
  if (!downlink.is_detected() || downlink.noise_variance > 4 * first_downlink.noise_variance)
    return first_downlink;
  const Tick sounding_offset_ticks = schedule.get_sounding_start(numerology) -
                                     schedule.beacon_start +
                                     (schedule.sounding.get_duration_ticks(numerology) -
                                      schedule.beacon.get_duration_ticks(numerology)) /
                                         2;
  const float position = static_cast<float>(sounding_offset_ticks) /
                         static_cast<float>(second_start - schedule.beacon_start);
  for (std::size_t i = 0; i < downlink.response.size(); ++i)
    downlink.response[i] =
        position * downlink.response[i] + (1 - position) * first_downlink.response[i];
  return downlink;
}

void ReciprocityDevice::calibrate_coefficients(const ReciprocityUpdate& update,
                                               const phy::ChannelEstimate& first_downlink) {
  const phy::ChannelEstimate downlink = interpolate_downlink(first_downlink);
  const phy::Numerology& numerology = context_.numerology;
  phy::ChannelEstimate uplink{phy::evaluate_channel_fit(numerology, update.uplink), update.uplink,
                              update.noise_power};
  phy::apply_delay(numerology, uplink.response, -static_cast<double>(context_.rx_offset_ticks));
  const auto& shapes = context_.settings.reciprocity_shapes;
  const auto shape = shapes.find(context_.device_id);
  phy::ReciprocityEstimator estimator(
      numerology, shape == shapes.end() ? std::nullopt : std::optional(shape->second));
  estimator.add_measurement(uplink, downlink);
  coefficients_ = estimator.estimate_coefficients().values;
  calibrated_rx_gain_db_ = context_.radio.get_rx_gain_db();
}

bool ReciprocityDevice::start_frames(const FrameFormat& format, const SoundingDevice& sounding,
                                     UplinkTiming& timing, std::optional<UplinkCsi>& csi) {
  if (!coefficients_ || calibrated_rx_gain_db_ != context_.radio.get_rx_gain_db()) return false;
  const phy::Numerology& numerology = context_.numerology;
  format_ = format;
  // This is the uplink of a burst without receive offset or timing advance.
  phy::Spectrum uplink = phy::multiply_elementwise(sounding.get_raw_downlink(), *coefficients_);
  timing = compute_uplink_timing(
      format,
      phy::estimate_channel(numerology, uplink, phy::make_unit_response(numerology))
          .fit.delay_ticks,
      format.delay_span_ticks > 0 ? phy::DelayProfile(numerology, uplink).get_first_delay_ticks()
                                  : 0);
  const double delay_ticks = timing.advance_ticks + double{timing.residual_delay_ticks};
  timing.advance_ticks += static_cast<int>(context_.rx_offset_ticks);

  beacon_weights_ =
      phy::remove_pilot(resample_spectrum(numerology, *coefficients_, format.numerology),
                        phy::get_pilot(format.numerology, 0));
  phy::apply_delay(
      format.numerology, beacon_weights_,
      static_cast<double>(context_.rx_offset_ticks - phy::kWindowBackoff) - delay_ticks);
  if (format.numerology != numerology) return true;
  phy::apply_delay(numerology, uplink, -delay_ticks);
  const SoundingSchedule& schedule = context_.attempt.schedule;
  csi = {std::midpoint(schedule.beacon_start, schedule.get_beacon_end(numerology)),
         phy::fit_comb_pilot(numerology, uplink, 1, 0, format.response_order)};
  return true;
}

phy::ResponseMeasurement ReciprocityDevice::measure_uplink(const phy::Spectrum& rx_beacon) const {
  return phy::fit_comb_pilot(format_.numerology,
                             phy::multiply_elementwise(rx_beacon, beacon_weights_), 1, 0,
                             format_.response_order);
}

}  // namespace airsum::protocol
