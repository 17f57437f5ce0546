// Emulates a USRP's receive path: a stream command queue, packets that are delivered after their
// last sample time, and a buffer that can overflow.

#include <condition_variable>
#include <deque>
#include <thread>
#include <uhd/exception.hpp>

#include "hw/virtual_usrp/streamer_context.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

using Command = uhd::stream_cmd_t;
using Metadata = uhd::rx_metadata_t;

constexpr std::size_t kQueueDepth = 32;
constexpr Tick kUnboundedEnd = std::numeric_limits<Tick>::max();

class RxStreamer final : public uhd::rx_streamer {
 public:
  RxStreamer(std::shared_ptr<Board> board, const uhd::stream_args_t& args)
      : context_(std::move(board), Direction::rx, args),
        fault_injector_(context_.board->get_fault_injector()),
        buffer_ticks_(context_.board->get_profile().compute_rx_buffer_ticks(
            context_.board->get_options().rx_frame_count, context_.packet_samples,
            static_cast<int>(context_.channels.size()))) {}

  [[nodiscard]] std::size_t get_num_channels() const override { return context_.channels.size(); }
  [[nodiscard]] std::size_t get_max_num_samps() const override { return context_.packet_samples; }

  void issue_stream_cmd(const Command& command) override {
    const bool is_stop = command.stream_mode == Command::STREAM_MODE_STOP_CONTINUOUS;
    if (get_num_channels() > 1 && command.stream_now && !is_stop) {
      throw uhd::runtime_error(
          "stream_now is invalid for a streamer with several channels: set time_spec");
    }
    const std::scoped_lock lock(mutex_);
    if (!is_stop && commands_to_drop_ > 0) {
      --commands_to_drop_;
    } else if (commands_.size() < kQueueDepth) {
      commands_.push_back({command, context_.board->get_clock().get_time_s()});
      command_condition_.notify_one();
    }
  }

  std::size_t recv(const buffs_type& buffers, std::size_t requested_count, Metadata& metadata,
                   double timeout, bool one_packet) override {
    std::this_thread::sleep_until(
        make_deadline(fault_injector_.consume_transient_fault(FaultKind::recv_hang)));
    metadata.reset();
    std::size_t received_count = 0;
    while (received_count < requested_count && !error_ && !metadata.end_of_burst) {
      if (cursor_ == packet_end_ && !wait_for_packet(make_deadline(timeout))) break;
      const auto count =
          std::min<std::size_t>(requested_count - received_count, packet_end_ - cursor_);
      if (!render_samples(buffers, received_count, count)) break;
      if (received_count == 0) {
        set_timestamp(metadata);
        metadata.start_of_burst = cursor_ == origin_;
      }
      received_count += count;
      cursor_ += static_cast<Tick>(count);
      metadata.more_fragments = cursor_ != packet_end_;
      metadata.end_of_burst = cursor_ == end_ && !is_chained_;
      if (one_packet) break;
    }
    // As on hardware, if this call returns samples, a pending error is reported by the next call.
    if (received_count > 0 || requested_count == 0) return received_count;
    if (error_) set_timestamp(metadata);
    metadata.error_code = std::exchange(error_, {}).value_or(Metadata::ERROR_CODE_TIMEOUT);
    metadata.out_of_sequence = std::exchange(is_packet_lost_, false);
    return 0;
  }

#if UHD_VERSION >= 4080000
  void post_input_action(const std::shared_ptr<uhd::rfnoc::action_info>& /*action*/,
                         std::size_t /*port*/) override {
    throw uhd::not_implemented_error("the virtual USRP has no RFNoC graph");
  }
#endif

 private:
  struct QueuedCommand {
    Command command;
    double issued_s;
  };

  void set_timestamp(Metadata& metadata) const {
    metadata.has_time_spec = true;
    metadata.time_spec = context_.to_board_time(cursor_);
  }

  [[nodiscard]] Tick get_issue_tick(const QueuedCommand& queued) const {
    return static_cast<Tick>(queued.issued_s * context_.shared_memory->get_sample_rate());
  }

  [[nodiscard]] Tick get_due_tick(const QueuedCommand& queued) const {
    return queued.command.stream_now ? get_issue_tick(queued)
                                     : context_.to_emulator_tick(queued.command.time_spec);
  }

  void start_command(const QueuedCommand& queued) {
    const Command& command = queued.command;
    if (command.stream_mode == Command::STREAM_MODE_STOP_CONTINUOUS) return;
    if (!is_chained_) {
      const double old_rate = context_.shared_memory->get_sample_rate();
      context_.update_sample_rate();
      if (context_.shared_memory->get_sample_rate() != old_rate) stop_stream(0);
      const Tick earliest_tick = std::max(get_issue_tick(queued), cursor_);
      if (!command.stream_now &&
          (get_due_tick(queued) < earliest_tick || context_.board->are_commands_late())) {
        error_ = Metadata::ERROR_CODE_LATE_COMMAND;
        return;
      }
      origin_ = cursor_ = packet_end_ = std::max(get_due_tick(queued), earliest_tick);
    }
    const bool is_continuous = command.stream_mode == Command::STREAM_MODE_START_CONTINUOUS;
    end_ = is_continuous ? kUnboundedEnd : cursor_ + static_cast<Tick>(command.num_samps);
    is_chained_ = command.stream_mode == Command::STREAM_MODE_NUM_SAMPS_AND_MORE;
  }

  /// Starts queued commands while the stream is idle or continuous.
  void process_commands() {
    while (!commands_.empty() && !error_ && (cursor_ == end_ || end_ == kUnboundedEnd)) {
      const QueuedCommand next = commands_.front();
      commands_.pop_front();
      if (cursor_ == end_) {
        start_command(next);
      } else if (next.command.stream_mode == Command::STREAM_MODE_STOP_CONTINUOUS) {
        end_ = get_due_tick(next) < origin_ ? cursor_ : std::max(get_due_tick(next), cursor_ + 1);
      }
    }
    if (cursor_ == end_ && std::exchange(is_chained_, false)) {
      error_ = Metadata::ERROR_CODE_BROKEN_CHAIN;
    }
  }

  /// Returns false after an error or at `deadline`.
  bool wait_for_packet(HostClock::time_point deadline) {
    std::unique_lock lock(mutex_);
    if (const double count = fault_injector_.consume_transient_fault(FaultKind::dropped_commands);
        count > 0) {
      commands_to_drop_ = static_cast<int>(count);
      stop_stream(cursor_);
    }
    for (process_commands(); !error_; process_commands()) {
      const Tick end = std::min(end_, cursor_ + static_cast<Tick>(context_.packet_samples));
      const auto arrival_time =
          end > cursor_ ? context_.to_host_time(end) : HostClock::time_point::max();
      const auto now = HostClock::now();
      if (now >= arrival_time) packet_end_ = end;
      if (now >= arrival_time || now >= deadline) break;
      command_condition_.wait_until(lock, std::min(arrival_time, deadline));
    }
    return cursor_ != packet_end_;
  }

  void stop_stream(Tick tick) {
    cursor_ = packet_end_ = end_ = tick;
    is_chained_ = false;
  }

  /// A continuous stream resumes after `tick`, when UHD has restarted it; a finite stream stops.
  void raise_overflow(Tick tick) {
    error_ = Metadata::ERROR_CODE_OVERFLOW;
    if (end_ != kUnboundedEnd) return stop_stream(cursor_);
    const double restart_s =
        context_.board->get_profile().get_overflow_restart_s(static_cast<int>(get_num_channels()));
    cursor_ = packet_end_ =
        tick + ms_to_ticks(1e3 * restart_s, context_.shared_memory->get_sample_rate());
  }

  /// Returns true if a burst of another node overlaps `out`.
  bool render_channel(std::size_t index, std::span<Sample> out) {
    const TuningState tuning = context_.board->get_tuning(Direction::rx, context_.channels[index]);
    VirtualRfChain& chain = context_.rf_chains[index];
    const Tick start = cursor_ - context_.filters.rx_delay_ticks;
    const Tick origin = origin_ - context_.filters.rx_delay_ticks;
    if (context_.filters.droop_tap == 0) return chain.receive(start, out, tuning, origin);
    unfiltered_.resize(out.size() + 2);
    const bool has_signal = chain.receive(start - 1, unfiltered_, tuning, origin);
    apply_droop(unfiltered_, context_.filters.droop_tap, out);
    return has_signal;
  }

  /// Returns false if the samples were lost.
  bool render_samples(const buffs_type& buffers, std::size_t offset, std::size_t count) {
    const auto is_overwritten = [&] {
      const Tick history_ticks = context_.shared_memory->get_ring(0).get_history_ticks();
      return context_.get_time_ticks() - cursor_ >
             std::min(history_ticks, buffer_ticks_.value_or(history_ticks));
    };
    bool has_signal = false;
    for (std::size_t i = 0; i < context_.channels.size() && !is_overwritten(); ++i) {
      has_signal |= render_channel(i, context_.get_packet_buffer(count));
      context_.write_samples(buffers[i], offset, count);
    }
    if (is_overwritten()) {
      raise_overflow(context_.get_time_ticks());
    } else if (const double ticks =
                   has_signal ? fault_injector_.consume_transient_fault(FaultKind::overflow) : 0;
               ticks > 0) {
      raise_overflow(cursor_ + static_cast<Tick>(ticks));
    } else if (has_signal && fault_injector_.consume_transient_fault(FaultKind::lost_packet) > 0) {
      error_ = Metadata::ERROR_CODE_OVERFLOW;
      is_packet_lost_ = true;
      cursor_ = packet_end_;
    }
    return !error_;
  }

  StreamerContext context_;
  FaultInjector& fault_injector_;
  std::optional<Tick> buffer_ticks_;
  Buffer<Sample> unfiltered_;

  std::mutex mutex_;
  std::condition_variable command_condition_;
  std::deque<QueuedCommand> commands_;
  int commands_to_drop_ = 0;

  // In emulator ticks. The stream is idle while cursor_ == end_.
  Tick origin_ = 0;
  Tick cursor_ = 0;
  Tick packet_end_ = 0;
  Tick end_ = 0;
  bool is_chained_ = false;
  std::optional<Metadata::error_code_t> error_;
  bool is_packet_lost_ = false;
};

}  // namespace

uhd::rx_streamer::sptr make_rx_streamer(std::shared_ptr<Board> board,
                                        const uhd::stream_args_t& args) {
  return std::make_shared<RxStreamer>(std::move(board), args);
}

}  // namespace airsum::hw::virtual_usrp
