#include "protocol/messages.hpp"

#include <bit>

#include "core/error.hpp"
#include "phy/analog/payload_modem.hpp"
#include "protocol/link_adaptation.hpp"

namespace airsum {
namespace phy {

static void serialize(Archive& archive, ChannelFit& fit) {
  archive(fit.delay_ticks, fit.order);
  archive.require_range("ChannelFit.delay_ticks", fit.delay_ticks, -double{kMaxFftSize},
                        double{kMaxFftSize});
  archive.require_range("ChannelFit.order", std::size_t{fit.order}, std::size_t{0},
                        fit.coefficients.size());
  double energy = 0;
  for (float& component : as_interleaved_floats(std::span(fit.coefficients).first(fit.order))) {
    archive(component);
    energy += double{component} * component;
  }
  archive.require_positive("ChannelFit.energy", energy);
}

}  // namespace phy

namespace protocol {

void serialize(Archive& archive, AttemptId& id) { archive(id.round, id.attempt); }

void serialize(Archive& archive, StartAttemptCommand& message) {
  SoundingSchedule& schedule = message.schedule;
  archive(message.id, schedule.lead_ticks, schedule.beacon_start, schedule.beacon.period_count,
          schedule.sounding.transmitter_count, schedule.sounding.period_count,
          message.participant_index, message.pilot_amplitude);
  require_in_range(archive, schedule);
  archive.require_range("StartAttemptCommand.pilot_amplitude", double{message.pilot_amplitude}, 0.0,
                        1.0);
  archive.require_range("StartAttemptCommand.participant_index", message.participant_index, 0,
                        schedule.sounding.transmitter_count - 1);
}

void serialize(Archive& archive, UplinkCsi& csi) {
  archive(csi.tick, csi.response);
  archive.require_range("UplinkCsi.tick", csi.tick, -kMaxStartTick, kMaxStartTick);
}

void serialize(Archive& archive, UplinkTiming& timing) {
  archive(timing.advance_ticks, timing.residual_delay_ticks);
  archive.require_range("UplinkTiming.advance_ticks", timing.advance_ticks, -phy::kMaxFftSize,
                        phy::kMaxFftSize);
  archive.require_range("UplinkTiming.residual_delay_ticks", double{timing.residual_delay_ticks},
                        -double{phy::kMaxFftSize}, double{phy::kMaxFftSize});
}

void serialize(Archive& archive, FrameSetup& message) {
  FrameFormat& format = message.format;
  int fft_size = format.numerology.get_fft_size();
  int cp_length = format.numerology.get_cp_length();
  int subcarrier_count = format.numerology.get_active_subcarrier_count();
  archive(message.id, fft_size, cp_length, subcarrier_count, format.response_order,
          format.comb_spacing, format.delay_span_ticks, format.guard_ticks, message.noise_power,
          message.timing);
  try {
    format.numerology = {fft_size, cp_length, subcarrier_count};
  } catch (const InputError& error) {
    throw FormatError(error.what());
  }
  archive.require_range("FrameFormat.response_order", format.response_order, 1,
                        phy::get_max_response_order(subcarrier_count));
  archive.require_range("FrameFormat.comb_spacing", format.comb_spacing, 1,
                        phy::kSubcarrierGranularity);
  archive.require(std::has_single_bit(static_cast<unsigned>(format.comb_spacing)),
                  "FrameFormat.comb_spacing is not a power of two");
  archive.require_range("FrameFormat.delay_span_ticks", format.delay_span_ticks, 0,
                        phy::kMaxFftSize);
  archive.require_range("FrameFormat.guard_ticks", format.guard_ticks, 0, 1 << 20);
  archive.require_positive("FrameSetup.noise_power", message.noise_power);
}

void serialize(Archive& archive, TimerRequest& request) {
  archive(request.id, request.window.origin_db, request.window.step_db, request.level_delay_ticks,
          request.level_duration_ticks, request.search_step, request.had_collision,
          request.backoff_scale_db);
  archive.require_finite("TimerRequest.window.origin_db", request.window.origin_db);
  archive.require_positive("TimerRequest.window.step_db", request.window.step_db);
  archive.require_finite("TimerRequest.backoff_scale_db", request.backoff_scale_db.value_or(0));
}

void serialize(Archive& archive, FrameCommand& message) {
  DownlinkLayout& downlink = message.downlink;
  UplinkLayout& uplink = message.uplink;
  archive(message.id, message.start, message.min_next_start, downlink.beacon_periods,
          downlink.grant_pilot_periods, downlink.grant_periods, downlink.grant_packet_count,
          uplink.pilots.symbol_count, uplink.pilots.repetition_count, uplink.timer.symbol_count,
          uplink.timer.repetition_count, uplink.reference_count, message.target_rx_amplitude,
          message.pilot_amplitude, message.doppler_hz, message.timer, message.level_id);
  serialize_size(archive, "FrameCommand.data.size", message.data);
  std::uint64_t data_symbol_count = 0;
  for (SymbolRange& range : message.data) {
    archive(range.first, range.count);
    data_symbol_count += range.count;
  }
  archive(message.csi);
  archive.require_range("FrameCommand.data_symbol_count", data_symbol_count, 0,
                        phy::PayloadDemodulator::kMaxStagedSymbols);
  archive.require(data_symbol_count == 0 || uplink.reference_count > 0,
                  "FrameCommand has data but a reference_count of 0");
  uplink.data_symbol_count = static_cast<std::uint16_t>(data_symbol_count);
  archive.require_range("FrameCommand.start", message.start, -kMaxStartTick, kMaxStartTick);
  archive.require_range("FrameCommand.min_next_start", message.min_next_start, -kMaxStartTick,
                        kMaxStartTick);
  archive.require_range("FrameCommand.grant_packet_count", downlink.grant_packet_count, 0,
                        phy::kMaxDevices);
  for (const SymbolBlock& block : {uplink.pilots, uplink.timer}) {
    archive.require_range("SymbolBlock.symbol_count", block.symbol_count, 0, phy::kMaxDevices);
    archive.require_range("SymbolBlock.repetition_count", block.repetition_count, 1,
                          kMaxRepetitionCount);
  }
  archive.require_range("FrameCommand.doppler_hz", double{message.doppler_hz}, 0.0, 1e9);
  archive.require_positive("FrameCommand.target_rx_amplitude", message.target_rx_amplitude);
  archive.require_range("FrameCommand.pilot_amplitude", double{message.pilot_amplitude}, 0.0, 1.0);
}

void serialize(Archive& archive, EndAttemptCommand& message) { archive(message.id); }

void serialize(Archive& archive, ReciprocityUpdate& message) {
  archive(message.id, message.uplink, message.noise_power);
  archive.require_positive("ReciprocityUpdate.noise_power", message.noise_power);
}

void serialize(Archive& archive, SyncRequest& message) {
  archive(message.id, message.timeout_ticks);
  archive.require_range("SyncRequest.timeout_ticks", message.timeout_ticks, Tick{1},
                        Tick{INT32_MAX});
}

void serialize(Archive& archive, SoundingRequest& message) {
  phy::SoundingFormat& sounding = message.sounding;
  archive(message.id, message.start, sounding.transmitter_count, sounding.period_count,
          message.participant_index, message.is_norm_requested);
  require_in_range(archive, SoundingSchedule{0, message.start, {}, sounding});
  archive.require_range("SoundingRequest.participant_index", message.participant_index, 0,
                        sounding.transmitter_count - 1);
}

void serialize(Archive& archive, UplinkGrant& /*message*/) {
  archive.require(false, "unexpected UplinkGrant: the digital uplink runs in one process");
}

std::uint8_t encode_report_status(const AttemptReport& report) {
  return std::to_underlying(report.has_power_headroom ? FailureCause::false_timer_detection
                                                      : report.cause);
}

AttemptReport decode_report(AttemptId id, std::uint8_t status, std::uint32_t required_lead_ticks) {
  const auto cause = static_cast<FailureCause>(status);
  const bool has_power_headroom = cause == FailureCause::false_timer_detection;
  return {id, has_power_headroom ? FailureCause::none : cause, required_lead_ticks,
          has_power_headroom};
}

void serialize(Archive& archive, AttemptReport& message) {
  std::uint8_t status = encode_report_status(message);
  std::optional<Tick> fault_tick = message.fault_tick;
  archive(message.id, status, message.required_lead_ticks, fault_tick);
  archive.require_range("AttemptReport.status", int{status}, 0, int{kMaxReportStatus});
  if (!archive.is_reading()) return;
  message = decode_report(message.id, status, message.required_lead_ticks);
  message.fault_tick = fault_tick;
}

void serialize(Archive& archive, ModelMessage& model) {
  archive(model.trial, model.round, model.values);
  archive.require_range("ModelMessage.trial", model.trial, 1, INT32_MAX);
  archive.require_range("ModelMessage.round", model.round, 1, INT32_MAX);
}

}  // namespace protocol
}  // namespace airsum
