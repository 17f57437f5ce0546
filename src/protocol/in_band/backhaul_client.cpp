#include "protocol/in_band/backhaul_client.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "core/threading/thread_priority.hpp"

namespace airsum::protocol {
namespace {

/// Upper bound on how far a device step can extend into the next frame.
constexpr Tick kMaxStepOverrunTicks = 8192;

std::size_t compute_model_byte_count(std::size_t model_size) {
  ModelMessage empty;
  Archive archive;
  archive(empty);
  return archive.release_bytes().size() + model_size * sizeof(float);
}

}  // namespace

InBandBackhaulClient::InBandBackhaulClient(const ProtocolSettings& settings, const CellConfig& cell,
                                           DeviceId device_id, hw::Radio& radio,
                                           DeviceCallbacks callbacks)
    : cell_(cell),
      numerology_(settings.numerology),
      device_id_(device_id),
      is_realtime_(settings.is_realtime),
      callbacks_(std::move(callbacks)),
      device_(settings, device_id, radio, *this),
      modem_(numerology_, device_.get_corrected_radio(), settings.min_snr_db),
      model_bytes_(compute_model_byte_count(cell.model_size), 0) {
  device_.get_sync_detector().start_search(radio.get_time_ticks());
}

std::optional<Tick> InBandBackhaulClient::get_frame_event_tick() const {
  if (!cursor_) return std::nullopt;
  Tick ticks = has_preamble_ ? modem_.get_control_packet_ticks() : modem_.get_detection_ticks();
  if (reassembly_) {
    const std::size_t remaining_bytes =
        reassembly_->buffer->size() - reassembly_->block_indices.front() * phy::Modem::kBlockBytes;
    ticks = reassembly_->delay_ticks +
            phy::Modem::get_block_ticks(
                numerology_, std::min(remaining_bytes, phy::Modem::kBlockBytes), reassembly_->mcs);
  }
  return device_.get_corrected_radio().to_local_tick(*cursor_ + ticks);
}

Tick InBandBackhaulClient::get_next_event_tick() const {
  if (const auto device_tick = device_.get_next_event_tick()) return *device_tick;
  const Tick sync_tick = device_.get_sync_detector().get_next_event_tick();
  const Tick frame_tick = get_frame_event_tick().value_or(sync_tick);
  return reassembly_ || has_preamble_ ? frame_tick : std::min(frame_tick, sync_tick);
}

void InBandBackhaulClient::run_step() {
  const Tick tick = get_next_event_tick();
  if (device_.get_next_event_tick()) return run_device_step(tick);
  if (tick != get_frame_event_tick()) return search_sync();
  reassembly_ ? receive_block() : search_frame();
  if (!modem_.get_transceiver().has_capture_fault()) return;
  // The capture is older than the radio's receive buffer, or the stream has a gap.
  modem_.get_transceiver().consume_fault();
  reassembly_.reset();
  has_preamble_ = false;
  cursor_ = modem_.align_frame_start(device_.get_corrected_radio().get_time_ticks());
}

void InBandBackhaulClient::run_device_step(Tick event_tick) {
  device_.run_step();
  while (!device_.get_next_event_tick() && !commands_.empty()) device_.run_step();
  cursor_ =
      std::max(cursor_.value_or(0),
               modem_.align_frame_start(device_.get_corrected_radio().to_remote_tick(event_tick) -
                                        kMaxStepOverrunTicks));
}

void InBandBackhaulClient::search_sync() {
  const std::optional<phy::SyncResult> sync = device_.get_sync_detector().process_window();
  if (!sync || (cursor_ && sync->is_consistent_with(numerology_, device_.get_corrected_radio())))
    return;
  device_.apply_sync_result(*sync);
  cursor_ = modem_.align_frame_start(sync->clock_mapping.remote_tick);
}

void InBandBackhaulClient::skip_to(Tick tick) {
  cursor_ = modem_.align_frame_start(tick);
  device_.get_sync_detector().start_search(device_.get_corrected_radio().to_local_tick(tick));
}

void InBandBackhaulClient::search_frame() {
  const Tick start = cursor_.value_or(0);
  if (!std::exchange(has_preamble_, false)) {
    has_preamble_ = modem_.detect_preamble(start, phy::kHeaderPilot);
    if (!has_preamble_) cursor_ = modem_.align_frame_start(start + 1);
    return;
  }
  const auto packet = modem_.receive_control_packet(start, phy::kHeaderPilot);
  const auto header = packet ? unpack_header(packet->payload) : std::nullopt;
  cursor_ = modem_.align_frame_start(start + 1);
  if (!packet || !header) return;
  ++frame_count_;
  skip_to(start + modem_.get_control_packet_ticks());
  handle_frame(*header, start, *packet);
  if (reassembly_ && reassembly_->block_indices.empty()) reassembly_.reset();
  if (reassembly_) cursor_ = start + modem_.get_control_packet_ticks();
}

void InBandBackhaulClient::handle_frame(const FrameHeader& header, Tick start,
                                        const phy::Modem::ControlPacket& packet) {
  if (const auto* status_poll = std::get_if<StatusPoll>(&header)) {
    if (status_poll->fingerprint != cell_.get_short_fingerprint() &&
        status_poll->fingerprint != static_cast<std::uint16_t>(cell_.fingerprint)) {
      throw InputError(fmt::format(
          "the in-band server has other settings or data than device {} (fingerprint {:04x}, "
          "expected {:04x}); compare their config.toml, task.data and task.model",
          device_id_.get_number(), status_poll->fingerprint, cell_.get_short_fingerprint()));
    }
    if (status_poll->model_crc != model_crc_) begin_model(status_poll->model_crc);
    send_response({build_block_status(packet.mcs)}, start, status_poll->lead);
  } else if (const auto* report_poll = std::get_if<ReportPoll>(&header)) {
    // The poll also ends an attempt whose last command was lost.
    if (device_.is_sending_frames(report_poll->id)) {
      commands_.emplace_back(EndAttemptCommand{report_poll->id});
      device_.run_step();
    }
    const AttemptReport report =
        report_ && report_->id == report_poll->id
            ? *report_
            : AttemptReport{report_poll->id, FailureCause::command_decode_failed};
    send_response({ReportStatus{encode_report_status(report), report.required_lead_ticks}}, start,
                  report_poll->lead);
  } else if (const auto* model_frame = std::get_if<ModelFrameHeader>(&header)) {
    reassembly_ = {model_frame->mcs, model_crc_.value_or(0), &model_bytes_, {}, packet.delay_ticks};
    for (std::size_t bit = 0; bit < kWindowBlockCount; ++bit) {
      const std::size_t index = model_frame->window_index * kWindowBlockCount + bit;
      if ((model_frame->block_mask >> bit & 1) != 0 && index < is_block_missing_.size())
        reassembly_->block_indices.push_back(index);
    }
  } else if (const auto* command_frame = std::get_if<CommandFrameHeader>(&header)) {
    command_bytes_.resize(command_frame->byte_count);
    reassembly_ = {command_frame->mcs,
                   static_cast<std::uint64_t>(start),
                   &command_bytes_,
                   {},
                   packet.delay_ticks};
    for (std::size_t index = 0; index < phy::count_blocks(command_bytes_.size()); ++index) {
      reassembly_->block_indices.push_back(index);
    }
  } else {
    is_shut_down_ = true;
  }
}

void InBandBackhaulClient::begin_model(std::uint32_t model_crc) {
  model_crc_ = model_crc;
  is_block_missing_.assign(phy::count_blocks(model_bytes_.size()), true);
  state_ = GradientState::needs_blocks;
  report_.reset();
  response_energy_ = 0;
}

BlockStatus InBandBackhaulClient::build_block_status(phy::McsIndex mcs) const {
  BlockStatus status{state_, mcs};
  status.window_index =
      (std::ranges::find(is_block_missing_, true) - is_block_missing_.begin()) / kWindowBlockCount;
  for (std::size_t bit = 0; bit < kWindowBlockCount; ++bit) {
    const std::size_t index = status.window_index * kWindowBlockCount + bit;
    if (index < is_block_missing_.size() && is_block_missing_[index])
      status.missing_block_mask |= 1U << bit;
  }
  return status;
}

void InBandBackhaulClient::send_response(PollResponse response, Tick poll_start, LeadCode lead) {
  skip_to(compute_poll_end(modem_, poll_start, lead, cell_.device_count));
  const Tick slot_start = compute_response_start(modem_, poll_start, lead, device_id_);
  // The slot of a poll sent during the gradient computation has passed; the server polls again.
  if (device_.get_corrected_radio().get_time_ticks() >= slot_start) return;
  response.was_late = was_late_;
  response_energy_ +=
      modem_.send_control_packet(slot_start, device_id_.get_number(), pack_response(response));
  DeviceTxStats stats =
      state_ == GradientState::needs_blocks ? DeviceTxStats() : device_.get_tx_stats();
  stats.signalling_energy += response_energy_;
  callbacks_.report_stats(stats);
  was_late_ =
      to_failure_cause(modem_.get_transceiver().consume_fault()) == FailureCause::late_burst;
}

void InBandBackhaulClient::receive_block() {
  ReassemblyState frame = std::exchange(reassembly_, std::nullopt).value_or(ReassemblyState());
  const std::size_t index = frame.block_indices.front();
  frame.block_indices.pop_front();
  const bool is_model = frame.buffer == &model_bytes_;
  const std::span block = phy::get_block(as_octets(*frame.buffer), index);
  const Tick start = cursor_.value_or(0);
  const bool is_decoded =
      (!is_model || is_block_missing_[index]) &&
      modem_.receive_block(start + frame.delay_ticks, frame.mcs,
                           derive_block_key(cell_, frame.frame_id, index), block);
  const Tick end = start + phy::Modem::get_block_ticks(numerology_, block.size(), frame.mcs);
  if (is_model && is_decoded) is_block_missing_[index] = false;
  if (!frame.block_indices.empty() && (is_model || is_decoded)) {
    cursor_ = end;
    reassembly_ = std::move(frame);
    return;
  }
  skip_to(end);
  if (!is_model && is_decoded) handle_commands();
  if (is_model && state_ == GradientState::needs_blocks &&
      std::ranges::count(is_block_missing_, true) == 0)
    handle_model();
}

void InBandBackhaulClient::handle_model() {
  ModelMessage model;
  try {
    Archive archive(model_bytes_);
    archive.require(compute_crc32(model_bytes_) == model_crc_, "model CRC-32 mismatch");
    archive(model);
    archive.require_end();
  } catch (const FormatError&) {
    return is_block_missing_.assign(is_block_missing_.size(), true);
  }
  const ScopedThreadPriority normal_priority(is_realtime_, ThreadPriority::none);
  state_ = callbacks_.compute_gradient(model, gradient_) ? GradientState::ready
                                                         : GradientState::diverged;
  if (state_ == GradientState::diverged) std::ranges::fill(gradient_, 0);
  device_.set_gradient(model.round, gradient_);
}

void InBandBackhaulClient::handle_commands() {
  // A gradient of an older model must not be transmitted, whatever state the server has recorded.
  if (state_ != GradientState::ready) return;
  std::vector<AddressedCommand> commands;
  try {
    Archive archive(command_bytes_);
    archive(commands);
  } catch (const FormatError&) {
    return;
  }
  for (const auto& [device_id, command] : commands) {
    if (device_id != device_id_) continue;
    commands_.push_back(command);
    if (const auto* start_command = std::get_if<StartAttemptCommand>(&command)) {
      const SoundingSchedule& schedule = start_command->schedule;
      const Tick end = schedule.has_sounding()
                           ? schedule.get_sounding_start(numerology_) +
                                 schedule.sounding.get_duration_ticks(numerology_)
                           : schedule.get_beacon_end(numerology_);
      cursor_ = modem_.align_frame_start(end);
      pause_sync_search(end, get_turnaround_ticks(numerology_, schedule.lead_ticks));
    }
  }
  while (!device_.get_next_event_tick() && !commands_.empty()) device_.run_step();
  for (const auto& [device_id, command] : commands) {
    const auto* frame = std::get_if<FrameCommand>(&command);
    if (device_id != device_id_ || frame == nullptr || !device_.is_sending_frames(frame->id))
      continue;
    cursor_ = modem_.align_frame_start(device_.get_frame_end());
    pause_sync_search(device_.get_frame_end(), frame->min_next_start - device_.get_frame_end());
  }
}

// The sync detector may change the gain, so it is paused until the next command is overdue.
void InBandBackhaulClient::pause_sync_search(Tick from, Tick turnaround_ticks) {
  device_.get_sync_detector().start_search(
      device_.get_corrected_radio().to_local_tick(from + 8 * turnaround_ticks));
}

std::optional<Command> InBandBackhaulClient::receive_command() {
  Command command = commands_.front();
  commands_.pop_front();
  return command;
}

void InBandBackhaulClient::send_report(const AttemptReport& report) {
  report_ = report;
  device_.get_sync_detector().start_search(
      device_.get_corrected_radio().to_local_tick(device_.get_corrected_radio().get_time_ticks()));
}

}  // namespace airsum::protocol
