#include "hw/simulated/simulated_radio_session.hpp"

#include <algorithm>
#include <cassert>
#include <mutex>
#include <ranges>
#include <utility>

#include "core/buffer.hpp"

namespace airsum::hw {

class SimulatedRadioSession::SimulatedRadio final : public Radio {
 public:
  SimulatedRadio(SimulatedRadioSession& session, int node_id)
      : session_(session),
        node_id_(node_id),
        time_ticks_(std::llround(get_front_end().get_clock().to_local_tick(0))) {}

  Tick get_time_ticks() override { return time_ticks_; }
  void wait_until(Tick tick) override { time_ticks_ = std::max(time_ticks_, tick); }

  void send(Tick start, std::span<const Sample> burst, bool /*is_continued*/) override {
    tx_end_tick_ = start + std::ssize(burst);
    const Tick lost_ticks =
        std::clamp<Tick>(time_ticks_ + session_.host_lead_ticks_ - start, 0, std::ssize(burst));
    if (lost_ticks > 0 && !fault_) fault_ = {Fault::late, start};
    burst = burst.subspan(lost_ticks);

    QueuedBurst queued{start + lost_ticks, take_spare_buffer()};
    // Reserve the largest chunk plus a resampling margin, so that a recycled buffer never
    // reallocates.
    queued.split_samples.reserve(2 * kMaxChunkSamples + 128);
    queued.split_samples.resize(2 * burst.size());
    float* split_samples = queued.split_samples.data();
    get_front_end().transmit(queued.start, burst,
                             {split_samples, split_samples + burst.size(), burst.size()});
    const std::scoped_lock lock(session_.bursts_mutex_);
    bursts_.push_back(std::move(queued));
  }

  FaultEvent finish_bursts() override {
    wait_until(tx_end_tick_);
    return std::exchange(fault_, {});
  }

  [[nodiscard]] bool has_tx_fault() const override { return static_cast<bool>(fault_); }

  [[nodiscard]] std::size_t get_rx_port_count() const override { return 1; }

  FaultEvent capture_ports(Tick start, PortBuffers ports) override {
    assert(ports.size() == 1);
    const std::span<Sample> out = ports.front();
    const Tick end = start + std::ssize(out);
    const Tick max_delay_ticks = session_.emulator_.get_max_delay_ticks();
    wait_until(end);
    overlapping_bursts_.clear();
    {
      const std::scoped_lock lock(session_.bursts_mutex_);
      for (const auto& radio : session_.radios_) {
        const Tick first_tick =
            session_.emulator_.convert_tick(node_id_, radio->node_id_, start) - max_delay_ticks;
        if (node_id_ == 0) radio->discard_bursts_before(first_tick - session_.history_ticks_);
        radio->list_bursts(
            first_tick,
            session_.emulator_.convert_tick(node_id_, radio->node_id_, end) + max_delay_ticks,
            overlapping_bursts_);
      }
    }
    session_.emulator_.receive(node_id_, start, overlapping_bursts_, out);
    return {};
  }

  void set_rx_gain_db(double gain_db) override { get_front_end().set_rx_gain_db(gain_db); }
  double get_rx_gain_db() override { return get_front_end().get_rx_gain_db(); }
  std::optional<double> get_rx_full_scale_dbm() override {
    return session_.emulator_.get_rx_full_scale_dbm(node_id_);
  }

 private:
  struct QueuedBurst {
    Tick start;
    Buffer<float> split_samples;  ///< All I samples, then all Q samples
  };

  emulator::FrontEnd& get_front_end() { return session_.emulator_.get_front_end(node_id_); }

  [[nodiscard]] emulator::TxBurst make_tx_burst(const QueuedBurst& burst) const {
    const std::size_t size = burst.split_samples.size() / 2;
    return {node_id_,
            burst.start,
            {burst.split_samples.data(), burst.split_samples.data() + size, size}};
  }

  Buffer<float> take_spare_buffer() {
    const std::scoped_lock lock(session_.bursts_mutex_);
    return std::move(spare_buffer_);
  }

  void discard_bursts_before(Tick tick) {
    while (!bursts_.empty() && make_tx_burst(bursts_.front()).get_end_tick() < tick) {
      spare_buffer_ = std::move(bursts_.front().split_samples);
      spare_buffer_.clear();
      bursts_.erase(bursts_.begin());
    }
  }

  void list_bursts(Tick start, Tick end, std::vector<emulator::TxBurst>& out) const {
    for (const QueuedBurst& burst : bursts_) {
      if (burst.start < end && make_tx_burst(burst).get_end_tick() > start)
        out.push_back(make_tx_burst(burst));
    }
  }

  SimulatedRadioSession& session_;
  int node_id_;
  Tick time_ticks_;
  Tick tx_end_tick_ = 0;
  FaultEvent fault_;
  std::vector<QueuedBurst> bursts_;
  Buffer<float> spare_buffer_;
  std::vector<emulator::TxBurst> overlapping_bursts_;
};

SimulatedRadioSession::SimulatedRadioSession(const emulator::ChannelSettings& settings,
                                             int node_count, Tick host_lead_ticks,
                                             Seed testbed_seed, Seed trial_seed)
    : emulator_(settings, node_count, testbed_seed, trial_seed), host_lead_ticks_(host_lead_ticks) {
  radios_.reserve(node_count);
  for (int node_id = 0; node_id < node_count; ++node_id)
    radios_.push_back(std::make_unique<SimulatedRadio>(*this, node_id));
}

SimulatedRadioSession::~SimulatedRadioSession() = default;

std::vector<Radio*> SimulatedRadioSession::get_radios() {
  return radios_ | std::views::transform(&std::unique_ptr<SimulatedRadio>::get) |
         std::ranges::to<std::vector<Radio*>>();
}

}  // namespace airsum::hw
