#include "hw/streaming/stream_pipeline.hpp"

#include <fmt/core.h>

#include "core/threading/thread_priority.hpp"

namespace airsum::hw {

StreamPipeline::StreamPipeline(std::shared_ptr<RadioUnit> unit)
    : unit_(std::move(unit)),
      receiver_(std::make_shared<Receiver>(unit_)),
      transmitter_(std::make_shared<Transmitter>(unit_, receiver_)),
      receive_thread_(
          unit_->get_session_config(), 2 * unit_->get_first_node_id(),
          [receiver = receiver_] { receiver->poll_stream(); },
          [receiver = receiver_] { receiver->stop_stream(); }),
      event_thread_(unit_->get_session_config(), std::nullopt,
                    [transmitter = transmitter_] { transmitter->poll_events(); }),
      transmit_thread_(unit_->get_session_config(), 2 * unit_->get_first_node_id() + 1,
                       [transmitter = transmitter_] { transmitter->poll_queues(); }) {}

void StreamPipeline::request_stop() {
  for (StreamThread* thread : {&transmit_thread_, &event_thread_, &receive_thread_}) {
    thread->request_stop();
  }
  transmitter_->abort_bursts();
}

void StreamPipeline::wait_for_samples() const {
  constexpr int kMaxTimeoutCount = 20;
  for (int timeout_count = 0; timeout_count < kMaxTimeoutCount; ++timeout_count) {
    if (receiver_->wait_until(0, receiver_->get_time_ticks() + 1)) return;
  }
  unit_->throw_error(fmt::format("no receive samples after {} timeouts (radio.timeout_s={})",
                                 kMaxTimeoutCount, unit_->get_session_config().timeout_s));
}

Fault StreamPipeline::probe_lead_time(Tick lead_ticks) {
  const std::array<Sample, 256> zeros{};
  const Tick rx_tick = receiver_->get_time_ticks() + 1;
  if (!receiver_->wait_until(0, rx_tick)) return Fault::timeout;
  const std::size_t node_count = unit_->get_node_count();
  for (std::size_t i = 0; i < node_count; ++i) {
    transmitter_->send(i, rx_tick + lead_ticks, zeros, false);
  }
  FaultLatch fault_latch;
  for (std::size_t i = 0; i < node_count; ++i) {
    fault_latch.latch_fault(transmitter_->finish_bursts(i));
  }
  return fault_latch.consume_fault().kind;
}

void StreamPipeline::measure_lead_time() {
  constexpr int kRequiredSuccessCount = 8;
  constexpr int kMaxTimeoutCount = 20;
  constexpr double kMaxLeadMs = 300;
  const ScopedThreadPriority priority(unit_->get_session_config().use_realtime_priority,
                                      ThreadPriority::processing);
  double lead_ms = 0.25;
  for (int success_count = 0, timeout_count = 0; success_count < kRequiredSuccessCount;) {
    min_lead_ticks_ = ms_to_ticks(lead_ms, unit_->get_sample_rate());
    const Fault fault = probe_lead_time(min_lead_ticks_);
    success_count = fault == Fault::none ? success_count + 1 : 0;
    if (fault != Fault::none && fault != Fault::timeout) lead_ms *= 1.25;
    if (fault == Fault::timeout && ++timeout_count == kMaxTimeoutCount) {
      unit_->throw_error(
          fmt::format("no receive samples or no burst acknowledgement after {} timeouts "
                      "(radio.timeout_s={})",
                      kMaxTimeoutCount, unit_->get_session_config().timeout_s));
    }
    if (lead_ms > kMaxLeadMs) {
      unit_->throw_error(fmt::format("bursts fail at every lead time up to {} ms", kMaxLeadMs));
    }
  }
}

}  // namespace airsum::hw
