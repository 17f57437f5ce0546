#include "protocol/device.hpp"

#include <algorithm>

#include "protocol/lead_time.hpp"
#include "protocol/ris/ris_control.hpp"

namespace airsum::protocol {

namespace {

/// The turnaround time allows for a timing advance of one FFT period. Deserialisation cannot check
/// that, because a message does not carry the numerology of the sounding.
bool is_delay_in_range(const phy::Numerology& numerology, double delay_ticks) {
  return std::abs(delay_ticks) <= numerology.get_fft_size();
}

}  // namespace

Device::Device(const ProtocolSettings& settings, DeviceId device_id, hw::Radio& radio,
               DeviceBackhaul& backhaul)
    : context_(settings, device_id, radio),
      backhaul_(backhaul),
      sync_(context_, radio),
      sounding_(context_),
      reciprocity_(context_),
      analog_uplink_(context_, reciprocity_) {
  if (settings.uses_digital_uplink) digital_uplink_.emplace(context_);
}

void serialize(Archive& archive, Device& device) {
  archive(device.context_.radio);
  if (!archive.has_format(4)) {
    // The state of a downlink carrier tracker, whose job the uplink pilots do.
    Tick unused_tick = 0;
    double unused_variance = 0;
    archive(unused_tick, unused_variance);
  }
  archive(device.sync_, device.reciprocity_, device.analog_uplink_);
}

void Device::set_gradient(std::uint32_t round, Buffer<float>& gradient) {
  analog_uplink_.set_gradient(round, gradient);
  loaded_round_ = round;
  context_.tx_stats = {};
  stage_ = Stage::idle;
}

void Device::set_payload_bytes(std::uint32_t round, std::vector<std::uint8_t> bytes) {
  if (std::exchange(loaded_round_, round) != round) context_.tx_stats = {};
  if (digital_uplink_) digital_uplink_->set_bytes(std::move(bytes));
}

std::optional<Tick> Device::get_next_event_tick() const {
  const phy::ClockCorrectedRadio& radio = context_.radio;
  switch (stage_) {
    case Stage::sync_burst:
      return sync_.get_detector().get_next_event_tick();
    case Stage::beacon:
      return radio.to_local_tick(context_.attempt.schedule.get_beacon_end(context_.numerology));
    case Stage::frames:
      return analog_uplink_.get_next_event_tick().transform(
          [&](Tick tick) { return radio.to_local_tick(tick); });
    case Stage::digital_payload:
      if (digital_uplink_) return radio.to_local_tick(digital_uplink_->get_next_event_tick());
      break;
    case Stage::idle:
    case Stage::frame_setup:
      break;
  }
  return std::nullopt;
}

void Device::run_step() {
  switch (stage_) {
    case Stage::sync_burst:
      return search_sync_burst();
    case Stage::beacon:
      return receive_beacon();
    case Stage::digital_payload:
      if (digital_uplink_ && digital_uplink_->send_next_block()) send_report(FailureCause::none);
      return;
    case Stage::frames:
      if (analog_uplink_.get_next_event_tick()) {
        analog_uplink_.run_step();
        return stop_frames_on_fault();
      }
      [[fallthrough]];
    case Stage::idle:
    case Stage::frame_setup:
      if (const auto command = backhaul_.receive_command())
        std::visit([this](const auto& message) { this->handle_command(message); }, *command);
  }
}

void Device::handle_command(const StartAttemptCommand& command) {
  context_.attempt = command;
  stage_ = Stage::idle;
  // A gradient of another round must never reach the sum.
  if (command.id.round != loaded_round_) return;
  if (!sync_.align_to_schedule(command.schedule)) return send_report(FailureCause::sync_failed);
  stage_ = Stage::beacon;
}

void Device::handle_command(const FrameSetup& setup) {
  if (!is_waiting_for_setup(setup.id)) return;
  UplinkTiming timing = setup.timing.value_or(UplinkTiming());
  if (setup.timing.has_value() == context_.settings.uses_reciprocity ||
      !is_delay_in_range(context_.numerology, timing.advance_ticks)) {
    return send_report(FailureCause::command_decode_failed);
  }
  std::optional<UplinkCsi> csi;
  if (!setup.timing && !reciprocity_.start_frames(setup.format, sounding_, timing, csi))
    return send_report(FailureCause::reciprocity_uncalibrated);
  analog_uplink_.begin_attempt(setup, timing, csi);
  stage_ = Stage::frames;
}

void Device::handle_command(const FrameCommand& command) {
  // An in-band backhaul has lost the setup.
  if (is_waiting_for_setup(command.id)) return send_report(FailureCause::command_decode_failed);
  if (!is_sending_frames(command.id)) return;
  if (!analog_uplink_.accept_frame(command)) return end_frames(FailureCause::command_decode_failed);
  stop_frames_on_fault();
}

void Device::handle_command(const EndAttemptCommand& command) {
  if (is_waiting_for_setup(command.id)) return send_report(FailureCause::none);
  if (is_sending_frames(command.id)) end_frames(analog_uplink_.get_frame_failure());
}

void Device::handle_command(const ReciprocityUpdate& update) {
  if (!is_waiting_for_setup(update.id)) return;
  if (!is_delay_in_range(context_.numerology, update.uplink.delay_ticks))
    return send_report(FailureCause::command_decode_failed);
  reciprocity_.calibrate_coefficients(update, sounding_.get_downlink());
  send_report(FailureCause::none);
}

void Device::handle_command(const SyncRequest& request) {
  context_.attempt.id = request.id;
  sync_.start_search(request.timeout_ticks);
  stage_ = Stage::sync_burst;
}

void Device::handle_command(const SoundingRequest& request) {
  context_.attempt.id = request.id;
  send_requested_sounding(context_, request, analog_uplink_.get_gradient_rms());
  send_report(FailureCause::none);
}

void Device::handle_command(const UplinkGrant& grant) {
  context_.attempt.id = grant.id;
  if (!digital_uplink_) return send_report(FailureCause::blocks_lost);
  digital_uplink_->start_transfer(grant);
  stage_ = Stage::digital_payload;
}

void Device::apply_sync_result(const phy::SyncResult& result) {
  sync_.apply_sync_result(result);
  // The coefficients include the carrier phase of the previous clock mapping.
  reciprocity_.reset_coefficients();
}

void Device::search_sync_burst() {
  if (const auto result = sync_.get_detector().process_window()) {
    apply_sync_result(*result);
    return send_report(FailureCause::none);
  }
  // An earlier result may still be valid: a sync burst needs a higher SNR than a long beacon.
  if (sync_.has_search_timed_out())
    send_report(sync_.is_synchronized() ? FailureCause::none : FailureCause::sync_failed);
}

void Device::receive_beacon() {
  if (const FailureCause cause = sounding_.receive_beacon(); cause != FailureCause::none)
    return send_report(cause);
  stage_ = Stage::frame_setup;
  if (context_.attempt.schedule.has_sounding()) sounding_.send_pilot();
}

void Device::stop_frames_on_fault() {
  if (analog_uplink_.is_too_weak()) return end_frames(FailureCause::low_snr);
  if (context_.transceiver.has_capture_fault() || context_.radio.has_tx_fault())
    end_frames(FailureCause::none);
}

void Device::end_frames(FailureCause cause) {
  const phy::ChannelPredictor& predictor = analog_uplink_.get_predictor();
  if (context_.settings.has_free_clocks)
    sync_.correct_frequency(predictor.get_cfo_hz(), predictor.get_cfo_duration_s());
  send_report(cause, analog_uplink_.has_power_headroom());
}

void Device::send_report(FailureCause cause, bool has_power_headroom) {
  // A driver without time stamps reports a fault at most this long after it.
  constexpr double kMaxFaultLatencyMs = 20;
  const hw::FaultEvent fault = context_.transceiver.consume_fault_event();
  if (fault) cause = to_failure_cause(fault.kind);
  // A lost reference is noticed only now, whenever it happened.
  const std::optional fault_tick =
      fault && fault.kind != hw::Fault::unlocked
          ? std::optional(fault.tick -
                          ms_to_ticks(kMaxFaultLatencyMs, context_.settings.sample_rate))
          : std::nullopt;
  stage_ = Stage::idle;
  const Tick required_lead_ticks =
      compute_required_lead(context_.settings, context_.attempt.schedule.lead_ticks,
                            context_.transceiver.consume_min_slack());
  backhaul_.send_report({.id = context_.attempt.id,
                         .cause = cause,
                         .required_lead_ticks = static_cast<std::uint32_t>(
                             std::min<Tick>(required_lead_ticks, UINT32_MAX)),
                         .has_power_headroom = has_power_headroom && cause == FailureCause::none,
                         .fault_tick = fault_tick});
}

}  // namespace airsum::protocol
