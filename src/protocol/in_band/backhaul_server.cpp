#include "protocol/in_band/backhaul_server.hpp"

#include <algorithm>
#include <bit>

#include "core/checksum.hpp"
#include "core/stop.hpp"
#include "core/threading/thread_priority.hpp"
#include "phy/sync/sync_detector.hpp"

namespace airsum::protocol {
namespace {

constexpr int kMaxReportPolls = 4;
/// The shutdown frame is not acknowledged, so it is repeated.
constexpr int kShutdownFrameCount = 4;
constexpr int kMaxSyncBursts = 2;
/// Interval between sync bursts while a device does not respond.
constexpr double kSyncIntervalS = 0.5;
/// Limits the blocks per frame at a slow MCS, so that link adaptation can follow the channel.
constexpr Tick kMaxFrameTicks = 1 << 20;

std::string encode_commands(std::span<const AddressedCommand> commands) {
  std::vector list(commands.begin(), commands.end());
  Archive archive;
  archive(list);
  return archive.release_bytes();
}

}  // namespace

InBandBackhaulServer::InBandBackhaulServer(const ProtocolSettings& settings,
                                           const InBandConfig& config, hw::Radio& radio)
    : config_(config),
      numerology_(settings.numerology),
      sample_rate_(settings.sample_rate),
      is_realtime_(settings.is_realtime),
      lead_controller_(settings),
      modem_(numerology_, radio, settings.min_snr_db),
      contexts_(config.cell.device_count) {
  modem_.get_transceiver().throw_if_cancelled = settings.throw_if_cancelled;
}

bool InBandBackhaulServer::broadcast_model(int trial, int round, std::span<const float> model) {
  ModelMessage message{trial, round, {model.begin(), model.end()}};
  Archive archive;
  archive(message);
  std::string bytes = archive.release_bytes();
  const std::uint32_t model_crc = model_crc_.emplace(compute_crc32(bytes));
  for (DeviceContext& context : contexts_) {
    const bool was_ready = context.is_ready || !has_broadcast_;
    (context = {}).was_ready = was_ready;
  }

  const ScopedThreadPriority priority(is_realtime_, ThreadPriority::processing);
  const int required_device_count =
      has_broadcast_ ? config_.min_device_count : config_.cell.device_count;
  const Tick start = get_radio().get_time_ticks();
  const Tick deadline = start + to_ticks(config_.timeouts.join_s);
  int sync_count = !last_sync_tick_ && send_sync_if_due(0, true) ? 1 : 0;
  for (int retry_count = 0;; ++retry_count) {
    if (config_.is_interruptible && is_stop_requested()) return false;
    poll_status(model_crc, retry_count);
    const bool is_awaiting_quorum =
        std::ranges::count(contexts_, true, &DeviceContext::is_ready) < required_device_count &&
        get_radio().get_time_ticks() < deadline;
    if (send_missing_blocks(bytes, model_crc)) {
      retry_count = -1;
    } else if (send_sync_if_due(sync_count, is_awaiting_quorum)) {
      ++sync_count;
    } else if (std::ranges::none_of(contexts_, [&](const DeviceContext& context) {
                 return is_gradient_pending(context);
               })) {
      break;
    }
  }
  has_broadcast_ = true;
  broadcast_ticks_ = get_radio().get_time_ticks() - start;
  return true;
}

bool InBandBackhaulServer::is_gradient_pending(const DeviceContext& context) {
  if (context.is_ready || !context.last_response_tick || context.get_mcs() > modem_.get_max_mcs())
    return false;
  const Tick timeout_ticks = has_broadcast_
                                 ? to_ticks(config_.timeouts.inactivity_s) + 2 * max_compute_ticks_
                                 : to_ticks(config_.timeouts.first_gradient_s);
  return get_radio().get_time_ticks() - *context.last_response_tick < timeout_ticks;
}

bool InBandBackhaulServer::send_sync_if_due(int sync_count, bool is_awaiting_quorum) {
  const Tick now = get_radio().get_time_ticks();
  const bool is_interval_elapsed =
      !last_sync_tick_ || now - *last_sync_tick_ > to_ticks(kSyncIntervalS);
  const auto needs_sync = [&](const DeviceContext& context) {
    return !context.last_response_tick &&
           (context.was_ready ? sync_count < kMaxSyncBursts
                              : is_interval_elapsed && sync_count == 0);
  };
  if (!is_awaiting_quorum && std::ranges::none_of(contexts_, needs_sync)) return false;
  send_sync_burst();
  return true;
}

void InBandBackhaulServer::send_sync_burst() {
  const Tick start = find_next_frame_start(lead_controller_.get_lead_ticks(1));
  phy::send_sync_burst(modem_.get_transceiver(), start);
  last_sync_tick_ = start;
  tx_end_tick_ = start + phy::get_sync_ticks(numerology_);
}

Tick InBandBackhaulServer::find_next_frame_start(Tick lead_ticks) {
  return modem_.align_frame_start(std::max(
      tx_end_tick_, get_radio().get_time_ticks() + get_turnaround_ticks(numerology_, lead_ticks)));
}

void InBandBackhaulServer::send_poll(const FrameHeader& header, LeadCode lead) {
  phy::Transceiver& transceiver = modem_.get_transceiver();
  const Tick start = find_next_frame_start(lead.to_ticks());
  modem_.send_control_packet(start, phy::kHeaderPilot, pack_header(header));
  bool is_late = false;
  bool is_saturated = false;
  Tick required_lead_ticks = 0;
  const PollType poll_type =
      std::holds_alternative<ReportPoll>(header) ? PollType::report : PollType::status;
  for (std::size_t index = 0; index < contexts_.size(); ++index) {
    const DeviceId device_id = DeviceId::from_index(index);
    std::optional<PollResponse>& response = contexts_[index].response;
    transceiver.consume_saturation_flag();
    const auto packet = modem_.receive_control_packet(
        compute_response_start(modem_, start, lead, device_id), device_id.get_number());
    response = packet ? unpack_response(packet->payload, poll_type) : std::nullopt;
    is_late = is_late || (response && response->was_late);
    is_saturated = is_saturated || (transceiver.consume_saturation_flag() && !response);
    if (response && poll_type == PollType::report) {
      required_lead_ticks = std::max<Tick>(
          required_lead_ticks, std::get<ReportStatus>(response->body).required_lead_ticks);
    }
  }
  get_radio().wait_until(compute_poll_end(modem_, start, lead, config_.cell.device_count));
  is_late = to_failure_cause(transceiver.consume_fault()) == FailureCause::late_burst || is_late;
  lead_controller_.add_measurement(get_radio().get_time_ticks(), lead_controller_.get_lead_ticks(0),
                                   required_lead_ticks, is_late);
  if (is_saturated) transceiver.change_gain(phy::kSaturatedPilotStepDb);
}

void InBandBackhaulServer::send_status_poll(std::uint32_t model_crc, int retry_count) {
  const LeadCode lead =
      LeadCode::round_up(lead_controller_.get_lead_ticks(std::min(retry_count, 2)));
  send_poll(StatusPoll{lead, model_crc, config_.cell.get_short_fingerprint()}, lead);
}

// Commands at the MCS of a past fade would keep the frames too far apart to predict a channel.
void InBandBackhaulServer::prepare_retry() {
  if (!model_crc_) return;
  const std::uint32_t model_crc = *model_crc_;
  constexpr double kMaxFadeS = 1;
  constexpr int kFadeMcsSteps = 3;
  const Tick deadline = get_radio().get_time_ticks() + to_ticks(kMaxFadeS);
  for (bool is_faded = true; is_faded && get_radio().get_time_ticks() < deadline;) {
    send_status_poll(model_crc, 0);
    is_faded = false;
    for (DeviceContext& context : contexts_) {
      if (!context.response || !context.is_ready) continue;
      const auto mcs = std::get<BlockStatus>(context.response->body).mcs;
      if (mcs + 1 < context.last_status.mcs) context.mcs_backoff = 0;
      context.last_status.mcs = mcs;
      context.fastest_mcs = std::min<int>(context.fastest_mcs, mcs);
      is_faded = is_faded || mcs >= context.fastest_mcs + kFadeMcsSteps;
    }
  }
}

void InBandBackhaulServer::poll_status(std::uint32_t model_crc, int retry_count) {
  send_status_poll(model_crc, retry_count);
  const ModelFrameHeader sent_frame = std::exchange(last_model_frame_, {});
  for (DeviceContext& context : contexts_) {
    if (!context.response) continue;
    const auto& status = std::get<BlockStatus>(context.response->body);
    context.is_ready = status.state != GradientState::needs_blocks;
    // Slow the MCS if over a quarter of the requested blocks in the last frame are still missing.
    if (!context.is_ready && status.window_index == sent_frame.window_index &&
        context.last_status.window_index == sent_frame.window_index &&
        4 * std::popcount(status.missing_block_mask & sent_frame.block_mask) >
            std::popcount(context.last_status.missing_block_mask & sent_frame.block_mask) &&
        context.last_response_tick) {
      context.mcs_backoff = std::max(sent_frame.mcs + 1 - status.mcs, context.mcs_backoff + 1);
    }
    if (context.last_response_tick && context.is_ready &&
        context.last_status.state == GradientState::needs_blocks) {
      max_compute_ticks_ =
          std::max(max_compute_ticks_, get_radio().get_time_ticks() - *context.last_response_tick);
    }
    context.last_response_tick = get_radio().get_time_ticks();
    context.last_status = status;
    context.fastest_mcs = std::min<int>(context.fastest_mcs, status.mcs);
  }
}

bool InBandBackhaulServer::send_missing_blocks(std::string& model_bytes, std::uint32_t model_crc) {
  std::optional<ModelFrameHeader> requested;
  for (const DeviceContext& context : contexts_) {
    if (!context.response || context.is_ready || context.get_mcs() > modem_.get_max_mcs()) continue;
    if (!requested || context.last_status.window_index < requested->window_index)
      requested = {0, context.last_status.window_index, 0};
    if (context.last_status.window_index != requested->window_index) continue;
    requested->block_mask |= context.last_status.missing_block_mask;
    requested->mcs = std::max<int>(requested->mcs, context.get_mcs());
  }
  if (!requested) return false;
  std::vector<std::size_t> block_indices;
  last_model_frame_ = {requested->mcs, requested->window_index, 0};
  const auto max_block_count =
      ceil_div(kMaxFrameTicks,
               phy::Modem::get_block_ticks(numerology_, phy::Modem::kBlockBytes, requested->mcs));
  for (std::size_t bit = 0; bit < kWindowBlockCount && std::ssize(block_indices) < max_block_count;
       ++bit) {
    const std::size_t index = requested->window_index * kWindowBlockCount + bit;
    if ((requested->block_mask >> bit & 1) == 0 || index >= phy::count_blocks(model_bytes.size()))
      continue;
    last_model_frame_.block_mask |= 1U << bit;
    block_indices.push_back(index);
  }
  if (block_indices.empty()) return false;

  Tick tick = find_next_frame_start(lead_controller_.get_lead_ticks(0));
  modem_.send_control_packet(tick, phy::kHeaderPilot, pack_header(last_model_frame_), true);
  tick += modem_.get_control_packet_ticks();
  for (const std::size_t index : block_indices) {
    const std::span block = phy::get_block(as_octets(model_bytes), index);
    modem_.send_block(tick, requested->mcs, derive_block_key(config_.cell, model_crc, index), block,
                      index != block_indices.back());
    tick += phy::Modem::get_block_ticks(numerology_, block.size(), requested->mcs);
  }
  tx_end_tick_ = tick + numerology_.get_fft_size();
  return true;
}

std::vector<DeviceId> InBandBackhaulServer::find_non_finite_devices() const {
  std::vector<DeviceId> device_ids = make_device_ids(contexts_.size());
  std::erase_if(device_ids, [&](DeviceId device_id) {
    const DeviceContext& context = contexts_[device_id.get_index()];
    return !context.is_ready || context.last_status.state != GradientState::diverged;
  });
  return device_ids;
}

void InBandBackhaulServer::broadcast_shutdown() {
  for (int retry_count = 0; retry_count < kShutdownFrameCount; ++retry_count) {
    modem_.send_control_packet(find_next_frame_start(lead_controller_.get_lead_ticks(retry_count)),
                               phy::kHeaderPilot, pack_header(ShutdownFrame()));
    modem_.get_transceiver().consume_fault();
  }
}

std::vector<DeviceId> InBandBackhaulServer::get_ready_devices() {
  std::vector<DeviceId> device_ids = make_device_ids(contexts_.size());
  std::erase_if(device_ids,
                [&](DeviceId device_id) { return !contexts_[device_id.get_index()].is_ready; });
  if (std::ssize(device_ids) < config_.min_device_count) device_ids.clear();
  return device_ids;
}

std::optional<DeviceId> InBandBackhaulServer::find_unready_device() const {
  const auto context = std::ranges::find(contexts_, false, &DeviceContext::is_ready);
  if (context == contexts_.end()) return std::nullopt;
  return DeviceId::from_index(context - contexts_.begin());
}

// Commands are not retransmitted, so they use an MCS one step slower than the model's.
phy::McsIndex InBandBackhaulServer::select_command_mcs(
    std::span<const AddressedCommand> commands) const {
  int mcs = 0;
  for (const AddressedCommand& addressed_command : commands)
    mcs = std::max(mcs, contexts_.at(addressed_command.device_id.get_index()).get_mcs() + 1);
  return std::min<int>(mcs, modem_.get_max_mcs());
}

std::optional<Tick> InBandBackhaulServer::schedule_commands(
    std::span<const AddressedCommand> commands, Tick earliest_tick) {
  std::string bytes = encode_commands(commands);
  command_frame_start_ = modem_.align_frame_start(earliest_tick);
  Tick end = command_frame_start_ + modem_.get_control_packet_ticks();
  for (std::size_t index = 0; index < phy::count_blocks(bytes.size()); ++index) {
    end += phy::Modem::get_block_ticks(numerology_, phy::get_block(as_octets(bytes), index).size(),
                                       select_command_mcs(commands));
  }
  return end;
}

void InBandBackhaulServer::send_commands(std::span<const AddressedCommand> commands) {
  std::string bytes = encode_commands(commands);
  const CommandFrameHeader header{select_command_mcs(commands),
                                  static_cast<std::uint32_t>(bytes.size())};
  modem_.send_control_packet(command_frame_start_, phy::kHeaderPilot, pack_header(header), true);
  Tick tick = command_frame_start_ + modem_.get_control_packet_ticks();
  for (std::size_t index = 0, block_count = phy::count_blocks(bytes.size()); index < block_count;
       ++index) {
    const std::span block = phy::get_block(as_octets(bytes), index);
    modem_.send_block(tick, header.mcs, derive_block_key(config_.cell, command_frame_start_, index),
                      block, index + 1 < block_count);
    tick += phy::Modem::get_block_ticks(numerology_, block.size(), header.mcs);
  }
}

std::optional<AttemptReport> InBandBackhaulServer::receive_report(DeviceId device_id,
                                                                  AttemptId id) {
  DeviceContext& target = contexts_.at(device_id.get_index());
  const auto has_report = [&] { return target.report && target.report->id == id; };
  for (int retry_count = 0; retry_count < kMaxReportPolls && target.is_ready && !has_report();
       ++retry_count) {
    const LeadCode lead = LeadCode::round_up(lead_controller_.get_lead_ticks(retry_count));
    send_poll(ReportPoll{lead, id}, lead);
    for (DeviceContext& context : contexts_) {
      if (!context.response) continue;
      const auto& [status, required_lead_ticks] = std::get<ReportStatus>(context.response->body);
      context.report = decode_report(id, status, required_lead_ticks);
    }
  }
  target.is_ready = has_report();
  if (target.is_ready && target.report &&
      target.report->cause == FailureCause::command_decode_failed) {
    ++target.mcs_backoff;
    // A fade can leave a CFO of several hertz, to which a slower MCS is even more sensitive.
    if (std::exchange(last_resync_attempt_, id) != id) send_sync_burst();
    get_radio().wait_until(tx_end_tick_);
  }
  return target.is_ready ? target.report : std::nullopt;
}

}  // namespace airsum::protocol
