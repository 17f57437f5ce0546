#include "hw/streaming/transmitter.hpp"

#include <algorithm>
#include <numeric>
#include <thread>
#include <utility>

namespace airsum::hw {
namespace {

constexpr double kTransmitTimeoutS = 0.1;
/// How often a wait checks a deadline on the radio's clock.
constexpr double kPollIntervalS = 200e-6;
/// A burst with a fault may never be acknowledged, so later events get only this timeout.
constexpr double kLateEventTimeoutS = 0.005;

}  // namespace

Transmitter::Transmitter(std::shared_ptr<RadioUnit> unit, std::shared_ptr<Receiver> receiver)
    : unit_(std::move(unit)),
      stream_(unit_->get_tx_stream()),
      receiver_(std::move(receiver)),
      read_pointers_(unit_->get_node_count()) {
  while (channels_.size() < read_pointers_.size()) {
    channels_.emplace_back(unit_->get_session_config().timeout_s);
  }
}

void Transmitter::send(std::size_t node_index, Tick start, std::span<const Sample> burst,
                       bool is_continued) {
  Channel& channel = channels_[node_index];
  Chunk& chunk = channel.staging_chunk;
  chunk.queue_time = HostClock::now();
  channel.queued_end = start + std::ssize(burst);
  while (!burst.empty()) {
    const auto has_space = [&] { return channel.queue.write_available() > 0; };
    // A full queue drains only after the burst has started.
    if (!has_space()) {
      receiver_->wait_until(node_index, start - Tick{kQueueCapacity} * kChunkSamples);
    }
    if (!channel.timeout.wait_until(channel.progress_notifier, has_space)) {
      return channel.fault_latch.latch_fault({Fault::timeout, start});
    }
    const std::size_t sample_count = std::min<std::size_t>(burst.size(), kChunkSamples);
    std::copy_n(burst.begin(), sample_count, chunk.samples.begin());
    burst = burst.subspan(sample_count);
    chunk.start = start;
    chunk.end = start += static_cast<Tick>(sample_count);
    chunk.is_continued = is_continued || !burst.empty();
    ++channel.unsent_chunk_count;
    channel.queue.push(chunk);
    if (burst.empty() || !has_space()) queue_notifier_.notify_one();
  }
}

FaultEvent Transmitter::finish_bursts(std::size_t node_index) {
  Channel& channel = channels_[node_index];
  const std::optional<Tick> end = std::exchange(channel.queued_end, std::nullopt);
  if (!end) return channel.fault_latch.consume_fault();
  const auto is_acknowledged = [&] {
    return channel.unsent_chunk_count == 0 && channel.unacknowledged_burst_count <= 0;
  };
  const auto is_finished = [&] {
    return is_acknowledged() ||
           (channel.unsent_chunk_count == 0 && channel.fault_latch.has_fault());
  };
  if (!receiver_->wait_until(node_index, *end) ||
      !channel.timeout.wait_until(channel.progress_notifier, is_finished)) {
    channel.fault_latch.consume_fault();
    channel.fault_latch.latch_fault({Fault::timeout, std::min(*end, receiver_->get_time_ticks())});
  }
  channel.progress_notifier.wait_for(kLateEventTimeoutS, [&] {
    return stream_.acknowledges_bursts() ? is_acknowledged() : channel.fault_latch.has_fault();
  });
  channel.unacknowledged_burst_count = 0;
  return channel.fault_latch.consume_fault();
}

void Transmitter::abort_bursts() {
  is_aborted_ = true;
  queue_notifier_.notify_one();
}

void Transmitter::poll_queues() {
  const std::optional<Tick> start = select_burst_channels();
  if (!start) return;
  try {
    send_burst(*start);
  } catch (const std::exception& error) {
    report_driver_error(error);
    for (Channel& channel : channels_) {
      channel.popped_chunk_count +=
          static_cast<int>(channel.queue.consume_all([](const Chunk& /*chunk*/) {}));
    }
  }
  for (Channel& channel : channels_) {
    channel.unsent_chunk_count -= std::exchange(channel.popped_chunk_count, 0);
    channel.progress_notifier.notify_one();
  }
}

std::optional<Tick> Transmitter::select_burst_channels() {
  const auto find_earliest_start = [&] {
    Tick start = std::numeric_limits<Tick>::max();
    for (Channel& channel : channels_) {
      if (channel.has_chunk()) start = std::min(start, channel.queue.front().start);
    }
    return start;
  };
  const auto has_work = [&] {
    return is_aborted_ || std::ranges::any_of(channels_, &Channel::has_chunk);
  };
  if (!queue_notifier_.wait_for(kTransmitTimeoutS, has_work)) return std::nullopt;
  // The other nodes get half of the remaining lead time to queue their bursts.
  const Tick deadline = std::midpoint(receiver_->get_time_ticks(), find_earliest_start());
  const auto is_complete = [&] {
    return is_aborted_ || std::ranges::all_of(channels_, &Channel::has_chunk) ||
           receiver_->get_time_ticks() >= deadline;
  };
  while (!queue_notifier_.wait_for(kPollIntervalS, is_complete)) continue;
  if (is_aborted_) return std::nullopt;

  const Tick start = find_earliest_start();
  for (Channel& channel : channels_) {
    channel.is_in_burst =
        channel.has_chunk() && channel.queue.front().start < start + kChunkSamples;
    if (!channel.is_in_burst) continue;
    channel.queue_latency.add_sample(get_seconds_since(channel.queue.front().queue_time));
    channel.deadline_margin.add_sample(static_cast<double>(start - receiver_->get_time_ticks()) /
                                       unit_->get_sample_rate());
  }
  return start;
}

std::optional<Tick> Transmitter::wait_for_chunks(Tick cursor) {
  std::optional<Tick> end;
  for (Channel& channel : channels_) {
    if (!channel.is_in_burst) continue;
    const auto is_ready_or_late = [&] {
      return channel.has_chunk() || is_aborted_ || receiver_->get_time_ticks() >= cursor;
    };
    while (!queue_notifier_.wait_for(10 * kPollIntervalS, is_ready_or_late)) continue;
    channel.is_in_burst = channel.has_chunk() && !is_aborted_;
    if (channel.is_in_burst) {
      end = std::clamp(channel.queue.front().end, cursor, end.value_or(cursor + kChunkSamples));
    } else {
      channel.fault_latch.latch_fault({Fault::underflow, cursor});
    }
  }
  return end;
}

void Transmitter::send_burst(Tick start) {
  const Tick pad_ticks = unit_->get_session_config().pad_ticks;
  Tick cursor = std::clamp(last_burst_end_, start - pad_ticks, start);
  TxMetadata metadata{.burst_start = cursor - unit_->get_delay_ticks()};
  while (const std::optional<Tick> end = wait_for_chunks(cursor)) {
    send_packet(std::exchange(cursor, *end), *end, metadata);
    for (Channel& channel : channels_) {
      if (!channel.is_in_burst || channel.queue.front().end > cursor) continue;
      channel.is_in_burst = channel.queue.front().is_continued;
      channel.queue.pop();
      ++channel.popped_chunk_count;
      if (channel.queue.read_available() > kQueueCapacity / 2) {
        channel.progress_notifier.notify_one();
      }
    }
  }
  // The trailing zeros flush the last samples through the radio's filters.
  last_burst_end_ = cursor + kTrailingPadTicks;
  for (Channel& channel : channels_)
    channel.unacknowledged_burst_count += stream_.acknowledges_bursts() ? 1 : 0;
  metadata.is_end_of_burst = true;
  send_packet(cursor, last_burst_end_, metadata);
}

void Transmitter::send_packet(Tick start, Tick end, TxMetadata& metadata) {
  for (Channel& channel : channels_) {
    std::fill_n(channel.packet.begin(), end - start, Sample());
    if (!channel.is_in_burst) continue;
    const Chunk& chunk = channel.queue.front();
    if (const Tick first = std::max(start, chunk.start); first < end) {
      std::copy_n(&chunk.samples[first - chunk.start], end - first, &channel.packet[first - start]);
    }
  }
  for (Tick sent_count = 0; sent_count < end - start;) {
    for (std::size_t i = 0; i < channels_.size(); ++i) {
      read_pointers_[i] = &channels_[i].packet[sent_count];
    }
    sent_count += static_cast<Tick>(stream_.send_samples(read_pointers_, end - start - sent_count,
                                                         metadata, kTransmitTimeoutS));
    if (sent_count > 0) metadata.burst_start.reset();
    if (is_aborted_) break;
  }
}

void Transmitter::poll_events() {
  std::optional<TxEvent> event;
  try {
    event = stream_.receive_event(kTransmitTimeoutS);
  } catch (const std::exception& error) {
    report_driver_error(error);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (!event) return;
  // send_burst advances each burst by the delay, so the event's time is that much early.
  const Tick tick =
      event->tick ? *event->tick + unit_->get_delay_ticks() : receiver_->get_time_ticks();
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    if (index != std::min(event->node_index.value_or(index), channels_.size() - 1)) continue;
    Channel& channel = channels_[index];
    if (event->fault != Fault::none) {
      channel.fault_latch.latch_fault({event->fault, tick});
    } else if (channel.unacknowledged_burst_count > 0) {
      --channel.unacknowledged_burst_count;
    }
    channel.progress_notifier.notify_one();
  }
}

void Transmitter::report_driver_error(const std::exception& error) {
  const bool is_late = dynamic_cast<const LateBurstError*>(&error) != nullptr;
  if (!is_late) unit_->record_error(error);
  for (Channel& channel : channels_) {
    channel.fault_latch.latch_fault(
        {is_late ? Fault::late : Fault::driver_error, receiver_->get_time_ticks()});
  }
}

}  // namespace airsum::hw
