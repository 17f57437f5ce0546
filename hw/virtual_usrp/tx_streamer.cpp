// Emulates a USRP's transmit path: a buffer with back-pressure, dropping of late packets, and
// asynchronous events that are delivered at their emulator time.

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>
#include <uhd/exception.hpp>

#include "hw/virtual_usrp/streamer_context.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

using Event = uhd::async_metadata_t;

constexpr std::size_t kMaxEvents = 1000;

class TxStreamer final : public uhd::tx_streamer {
 public:
  TxStreamer(std::shared_ptr<Board> board, const uhd::stream_args_t& args)
      : context_(std::move(board), Direction::tx, args),
        fault_injector_(context_.board->get_fault_injector()),
        pipelines_(context_.channels.size()) {}

  [[nodiscard]] std::size_t get_num_channels() const override { return context_.channels.size(); }
  [[nodiscard]] std::size_t get_max_num_samps() const override { return context_.packet_samples; }

  std::size_t send(const buffs_type& buffers, std::size_t count, const uhd::tx_metadata_t& metadata,
                   double timeout) override {
    std::this_thread::sleep_until(
        make_deadline(fault_injector_.consume_transient_fault(FaultKind::send_hang)));
    std::unique_lock lock(mutex_);
    if (!burst_.is_open || metadata.start_of_burst || metadata.has_time_spec) begin_burst(metadata);
    for (std::size_t sent_count = 0; sent_count < count;) {
      const std::size_t packet_size = std::min(count - sent_count, context_.packet_samples);
      if (!wait_for_space(lock, packet_size, make_deadline(timeout))) return sent_count;
      send_packet(buffers, sent_count, packet_size);
      sent_count += packet_size;
    }
    if (metadata.end_of_burst) end_burst();
    return count;
  }

  bool recv_async_msg(Event& event, double timeout) override {
    const auto deadline = make_deadline(timeout);
    std::unique_lock lock(mutex_);
    for (;;) {
      const auto now = HostClock::now();
      const bool is_running = burst_.is_open && burst_.phase == Phase::running;
      const auto underflow_time =
          is_running ? context_.to_host_time(cursor_) : HostClock::time_point::max();
      if (now >= underflow_time) raise_underflow();
      const auto event_time =
          events_.empty() ? HostClock::time_point::max() : events_.begin()->first;
      if (now >= event_time) break;
      if (now >= deadline && now < underflow_time) return false;
      event_condition_.wait_until(lock, std::min({event_time, underflow_time, deadline}));
    }
    event = events_.extract(events_.begin()).mapped();
    return true;
  }

#if UHD_VERSION >= 4080000
  void post_output_action(const std::shared_ptr<uhd::rfnoc::action_info>& /*action*/,
                          std::size_t /*port*/) override {
    throw uhd::not_implemented_error("the virtual USRP has no RFNoC graph");
  }
#endif

 private:
  enum class Phase : std::uint8_t {
    timed,    ///< The next packet is dropped unless it is a lead time early
    untimed,  ///< The next packet is sent as soon as possible
    running,  ///< The next packet must arrive before the previous one ends
  };

  struct BurstState {
    bool is_open = false;
    Phase phase = Phase::untimed;
    Tick origin = 0;
    Tick truncated_ticks = 0;  ///< Leading ticks that are dropped with no event
    bool has_signal = false;
  };

  struct PendingPacket {
    HostClock::time_point completion_time;
    std::size_t slot_size;
  };

  [[nodiscard]] SharedSampleRing get_ring() const {
    return context_.shared_memory->get_ring(
        context_.board->get_node_id(Direction::tx, context_.channels.front()));
  }

  /// The time from a sample's tick to that of the output that it pushes out of the pipeline.
  [[nodiscard]] Tick get_output_offset() const {
    return context_.filters.tx_delay_ticks - context_.filters.truncated_ticks;
  }

  [[nodiscard]] Tick get_earliest_start() const {
    const Tick lead_ticks = ms_to_ticks(context_.shared_memory->get_config().host_lead_ms,
                                        context_.shared_memory->get_sample_rate());
    return std::max(context_.get_time_ticks() +
                        std::max(lead_ticks, 2 * context_.rf_chains.front().get_max_delay_ticks()),
                    get_ring().get_end_tick() - get_output_offset());
  }

  void post_event(Event::event_code_t code, Tick tick) {
    Event event{};
    event.has_time_spec = true;
    event.time_spec = context_.to_board_time(tick);
    event.event_code = code;
    for (event.channel = 0; event.channel < get_num_channels(); ++event.channel) {
      if (events_.size() == kMaxEvents) events_.erase(events_.begin());
      events_.emplace(context_.to_host_time(tick), event);
    }
    event_condition_.notify_all();
  }

  void raise_underflow() {
    post_event(Event::EVENT_CODE_UNDERFLOW, cursor_);
    burst_.phase = Phase::untimed;
  }

  void begin_burst(const uhd::tx_metadata_t& metadata) {
    context_.update_sample_rate();
    for (TxPipeline& pipeline : pipelines_) pipeline.begin_burst(context_.filters);
    if (!std::exchange(has_sent_burst_, true)) {
      UHD_LOG_INFO("VIRTUAL", "node " << context_.board->get_options().first_node_id
                                      << " keys its transmitter");
    }
    cursor_ =
        metadata.has_time_spec
            ? context_.to_emulator_tick(metadata.time_spec) + std::exchange(next_burst_delay_, 0) +
                  static_cast<Tick>(fault_injector_.get_accumulated_fault(FaultKind::tx_delay))
            : get_earliest_start();
    burst_ = {.is_open = true,
              .phase = metadata.has_time_spec ? Phase::timed : Phase::untimed,
              .origin = cursor_,
              .truncated_ticks =
                  static_cast<Tick>(fault_injector_.consume_transient_fault(FaultKind::late_head))};
  }

  void end_burst() {
    burst_.is_open = false;
    if (burst_.phase != Phase::timed) post_event(Event::EVENT_CODE_BURST_ACK, cursor_);
    if (burst_.has_signal) fault_injector_.count_burst();
  }

  bool wait_for_space(std::unique_lock<std::mutex>& lock, std::size_t count,
                      HostClock::time_point deadline) {
    for (;;) {
      const auto now = HostClock::now();
      for (; !pending_packets_.empty() && pending_packets_.front().completion_time <= now;
           pending_packets_.pop_front()) {
        pending_sample_count_ -= pending_packets_.front().slot_size;
      }
      const std::size_t capacity = get_ring().get_lead_capacity();
      if (pending_sample_count_ + SharedSampleRing::get_slot_size(count) <=
          std::min(capacity, context_.board->get_profile().tx_buffer_samples.value_or(capacity)))
        return true;
      if (now >= deadline) return false;
      lock.unlock();
      std::this_thread::sleep_until(std::min(pending_packets_.front().completion_time, deadline));
      lock.lock();
    }
  }

  void send_packet(const buffs_type& buffers, std::size_t offset, std::size_t count) {
    const auto is_deadline_missed = [&] {
      return cursor_ < context_.get_time_ticks() + context_.rf_chains.front().get_max_delay_ticks();
    };
    if (burst_.phase == Phase::running) {
      if (is_deadline_missed()) {
        raise_underflow();
      } else if (const double ticks = fault_injector_.consume_transient_fault(FaultKind::underflow);
                 ticks > 0) {
        post_event(Event::EVENT_CODE_UNDERFLOW, cursor_);
        cursor_ += next_burst_delay_ = static_cast<Tick>(ticks);
      }
    }
    if (burst_.phase == Phase::untimed) cursor_ = get_earliest_start();
    if (burst_.phase == Phase::timed &&
        (cursor_ < get_earliest_start() || context_.board->are_commands_late())) {
      post_event(Event::EVENT_CODE_TIME_ERROR, context_.get_time_ticks());
      cursor_ += static_cast<Tick>(count);
      return;
    }

    burst_.phase = Phase::running;
    publish_packet(buffers, offset, count);
    // If this thread was preempted, a receiver may have rendered these ticks without the packet.
    if (is_deadline_missed()) post_event(Event::EVENT_CODE_UNDERFLOW, cursor_);
    cursor_ += static_cast<Tick>(count);
    pending_sample_count_ +=
        pending_packets_
            .emplace_back(PendingPacket{context_.to_host_time(cursor_),
                                        SharedSampleRing::get_slot_size(count)})
            .slot_size;
  }

  void publish_packet(const buffs_type& buffers, std::size_t offset, std::size_t count) {
    const Tick lost_ticks = std::max<Tick>(burst_.origin + burst_.truncated_ticks - cursor_, 0);
    if (std::cmp_greater_equal(lost_ticks, count)) return;
    for (std::size_t i = 0; i < context_.channels.size(); ++i) {
      const std::span samples =
          context_.read_samples(buffers[i], offset, count).subspan(lost_ticks);
      burst_.has_signal =
          burst_.has_signal || std::ranges::any_of(samples, [](Sample z) { return z != Sample(); });
      const TuningState tuning = context_.board->get_tuning(Direction::tx, context_.channels[i]);
      pipelines_[i].process_packet(samples);
      context_.rf_chains[i].transmit(cursor_ + lost_ticks + get_output_offset(), samples, tuning,
                                     burst_.origin + context_.filters.tx_delay_ticks);
    }
  }

  std::mutex mutex_;
  StreamerContext context_;
  FaultInjector& fault_injector_;
  std::vector<TxPipeline> pipelines_;
  bool has_sent_burst_ = false;
  BurstState burst_;
  Tick cursor_ = 0;            ///< Emulator tick of the next sample
  Tick next_burst_delay_ = 0;  ///< Ticks that an injected underflow delays the next burst by
  std::deque<PendingPacket> pending_packets_;
  std::size_t pending_sample_count_ = 0;
  std::multimap<HostClock::time_point, Event> events_;
  std::condition_variable event_condition_;
};

}  // namespace

uhd::tx_streamer::sptr make_tx_streamer(std::shared_ptr<Board> board,
                                        const uhd::stream_args_t& args) {
  return std::make_shared<TxStreamer>(std::move(board), args);
}

}  // namespace airsum::hw::virtual_usrp
