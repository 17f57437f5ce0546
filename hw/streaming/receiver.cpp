#include "hw/streaming/receiver.hpp"

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>

namespace airsum::hw {
namespace {

using namespace std::chrono_literals;

constexpr double kReceiveTimeoutS = 0.05;
/// After an overflow UHD restarts an RFNoC radio by itself, 50 ms later.
constexpr double kOverflowRecoveryS = 0.15;
constexpr double kMaxStartDelayS = 0.2;
/// After an overflow a radio may sample between ticks, so time stamps need not be exact.
constexpr double kTimestampToleranceTicks = 0.75;

/// About 0.25 s of samples.
Tick compute_ring_capacity(double sample_rate) {
  return static_cast<Tick>(
      std::bit_ceil(static_cast<std::size_t>(std::clamp(sample_rate / 4, 0x1p18, 0x1p24))));
}

}  // namespace

Receiver::Receiver(std::shared_ptr<RadioUnit> unit)
    : unit_(std::move(unit)),
      stream_(unit_->get_rx_stream()),
      capacity_(compute_ring_capacity(unit_->get_sample_rate())),
      max_packet_samples_(static_cast<Tick>(stream_.get_max_packet_samples())),
      write_pointers_(unit_->get_port_count()) {
  while (rings_.size() < write_pointers_.size()) rings_.emplace_back(capacity_, Sample());
  for (std::size_t i = 0; i < unit_->get_node_count(); ++i) {
    readers_.emplace_back(unit_->get_first_port(i), unit_->get_session_config().timeout_s);
  }
}

void Receiver::poll_stream() {
  try {
    if (!expected_tick_) restart_if_overdue();
    receive_packet();
  } catch (const std::exception& error) {
    unit_->record_error(error);
    last_fault_ = Fault::driver_error;
    pending_fault_ = Fault::driver_error;
    std::this_thread::sleep_for(10ms);
  }
}

void Receiver::stop_stream() {
  unit_->try_control([&] { stream_.stop_streaming(); });
}

// A start command can be lost or late, and a running stream can stall. The deadline is on the
// radio's clock, because the host's clock does not show whether a timed command is still pending.
void Receiver::restart_if_overdue() {
  unit_->try_control([&] {
    const double sample_rate = unit_->get_sample_rate();
    const Tick now = unit_->read_time_ticks();
    if (expected_tick_ && static_cast<double>(std::abs(now - *expected_tick_)) / sample_rate <
                              start_delay_s_ + kReceiveTimeoutS) {
      return;
    }
    const Tick start = now + std::llround(start_delay_s_ * sample_rate);
    stream_.stop_streaming();
    stream_.start_streaming(start);
    expected_tick_ = start;
  });
}

void Receiver::receive_packet() {
  const Tick head = head_;
  const std::size_t ring_index = get_ring_index(head);
  const auto max_sample_count = std::min<std::size_t>(max_packet_samples_, capacity_ - ring_index);
  wait_for_readers(head + max_packet_samples_ - capacity_);
  for (std::size_t port = 0; port < rings_.size(); ++port) {
    write_pointers_[port] = &rings_[port][ring_index];
  }
  const RxPacket packet =
      stream_.receive_packet(write_pointers_, max_sample_count, kReceiveTimeoutS);
  if (packet.fault == Fault::none) return publish_packet(packet);

  last_fault_ = pending_fault_.emplace(pending_fault_.value_or(packet.fault));
  if (packet.fault == Fault::late_command) {
    start_delay_s_ = std::min(2 * start_delay_s_, kMaxStartDelayS);
  }
  if (packet.fault == Fault::overflow) recovery_deadline_ = make_deadline(kOverflowRecoveryS);
  if (packet.fault == Fault::timeout && HostClock::now() > recovery_deadline_) restart_if_overdue();
}

void Receiver::wait_for_readers(Tick tick) const {
  for (const Reader& reader : readers_) {
    while (reader.copy_start < tick) std::this_thread::sleep_for(20us);
  }
}

void Receiver::publish_packet(const RxPacket& packet) {
  if (packet.sample_count == 0) return;
  const auto sample_count = static_cast<Tick>(packet.sample_count);
  const std::optional<Fault> fault = std::exchange(pending_fault_, std::nullopt);
  const double timestamp_error = static_cast<double>(packet.start - head_) + packet.start_fraction;
  const bool is_started = contiguous_start_ != kNoTick;
  if (is_started) packet_intervals_.add_sample(get_seconds_since(last_packet_time_));
  last_packet_time_ = HostClock::now();
  expected_tick_ = packet.start;
  if (is_started && packet.has_timestamp && std::abs(timestamp_error) < kTimestampToleranceTicks) {
    head_ += sample_count;
  } else {
    // The packet was written at the wrong ring index, so the valid range restarts after it.
    last_fault_ = fault.value_or(Fault::time_jump);
    last_discontinuity_tick_ = head_.load();
    discontinuity_count_ += is_started ? 1 : 0;
    contiguous_start_ = kNoTick;
    wait_for_readers(kNoTick);
    head_ = packet.start + sample_count;
    contiguous_start_ = head_.load();
  }
  for (Reader& reader : readers_) {
    if (reader.wakeup_tick <= head_) reader.notifier.notify_one();
  }
}

bool Receiver::wait_until(std::size_t node_index, Tick tick) {
  if (head_ >= tick) return true;
  Reader& reader = readers_[node_index];
  reader.wakeup_tick = tick;
  // The reader is notified only at `tick`, so progress before that is checked at each timeout.
  for (Tick previous_head = head_; head_ < tick; previous_head = head_) {
    reader.timeout.wait_until(reader.notifier, [&] { return head_ >= tick; });
    if (head_ == previous_head) break;
  }
  reader.wakeup_tick = kNoTick;
  if (head_ < tick) return false;
  reader.wakeup_latency.add_sample(get_seconds_since(last_packet_time_));
  return true;
}

FaultEvent Receiver::capture_ports(std::size_t node_index, Tick start, PortBuffers ports) {
  const std::size_t sample_count = ports.front().size();
  const Tick end = start + static_cast<Tick>(sample_count);
  if (!wait_until(node_index, end)) {
    const Fault cause = last_fault_;
    return {cause == Fault::late_command || cause == Fault::driver_error ? cause : Fault::timeout,
            std::clamp(head_.load(), start, end)};
  }
  Reader& reader = readers_[node_index];
  reader.copy_start = start;
  FaultEvent fault;
  if (start < contiguous_start_ || end > head_) {
    fault = {last_fault_, std::clamp(last_discontinuity_tick_.load(), start, end)};
  } else if (start < head_ + max_packet_samples_ - capacity_) {
    fault = {Fault::overflow, start};
  } else {
    const std::size_t ring_index = get_ring_index(start);
    const auto count_before_wrap = std::min<std::size_t>(sample_count, capacity_ - ring_index);
    for (std::size_t port = 0; port < ports.size(); ++port) {
      const Buffer<Sample>& ring = rings_[reader.first_port + port];
      std::copy_n(&ring[ring_index], count_before_wrap, ports[port].begin());
      std::copy_n(ring.begin(), sample_count - count_before_wrap,
                  ports[port].subspan(count_before_wrap).begin());
    }
  }
  reader.copy_start = kNoTick;
  return fault;
}

}  // namespace airsum::hw
