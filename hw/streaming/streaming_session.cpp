#include "hw/streaming/streaming_session.hpp"

#include <fmt/core.h>

#include <cassert>
#include <ranges>
#include <set>
#include <utility>

#include "hw/streaming/stream_pipeline.hpp"

namespace airsum::hw {
namespace {

/// One node's view of a StreamPipeline.
class StreamingRadio final : public Radio {
 public:
  StreamingRadio(const StreamPipeline& pipeline, std::size_t node_index)
      : pipeline_(pipeline),
        unit_(pipeline.get_unit()),
        receiver_(pipeline.get_receiver()),
        transmitter_(pipeline.get_transmitter()),
        node_index_(node_index) {
    unit_.try_control([&] { read_rx_gain(); });
  }

  Tick get_time_ticks() override { return receiver_.get_time_ticks(); }

  void wait_until(Tick tick) override {
    if (!receiver_.wait_until(node_index_, tick)) {
      fault_latch_.latch_fault({Fault::timeout, get_time_ticks()});
    }
    wakeup_time_ = HostClock::now();
  }

  void send(Tick start, std::span<const Sample> burst, bool is_continued) override {
    if (const auto wakeup_time = std::exchange(wakeup_time_, std::nullopt)) {
      processing_latency_.add_sample(get_seconds_since(*wakeup_time));
    }
    transmitter_.send(node_index_, start, burst, is_continued);
  }

  [[nodiscard]] bool has_tx_fault() const override {
    return fault_latch_.has_fault() || transmitter_.has_fault(node_index_);
  }

  FaultEvent finish_bursts() override {
    wakeup_time_.reset();
    fault_latch_.latch_fault(transmitter_.finish_bursts(node_index_));
    const FaultEvent fault = fault_latch_.consume_fault();
    return poll_reference_lock() ? fault : FaultEvent{Fault::unlocked, get_time_ticks()};
  }

  [[nodiscard]] std::size_t get_rx_port_count() const override {
    return unit_.get_config().nodes[node_index_].rx_port_count;
  }

  FaultEvent capture_ports(Tick start, PortBuffers ports) override {
    assert(!ports.empty() && ports.size() <= get_rx_port_count());
    const FaultEvent fault = receiver_.capture_ports(node_index_, start, ports);
    wakeup_time_ = HostClock::now();
    return fault;
  }

  void set_rx_gain_db(double gain_db) override {
    // On some radios a control call takes milliseconds, and may move the phase.
    if (std::min(gain_db, max_rx_gain_db_) == rx_gain_db_) return;
    const bool is_set = unit_.try_control([&] {
      unit_.set_rx_gain_db(node_index_, gain_db);
      read_rx_gain();
    });
    if (!is_set) return fault_latch_.latch_fault({Fault::driver_error, get_time_ticks()});
    constexpr double kMaxGainStepDb = 3;
    if (gain_db > rx_gain_db_ + kMaxGainStepDb) max_rx_gain_db_ = rx_gain_db_;
  }

  double get_rx_gain_db() override { return rx_gain_db_; }
  std::optional<double> get_rx_full_scale_dbm() override { return rx_full_scale_dbm_; }

  [[nodiscard]] RadioStatus get_status() const {
    RadioStatus status = unit_.get_tuned_status(node_index_);
    status.min_lead_ticks = pipeline_.get_min_lead_ticks();
    status.has_realtime_priority = pipeline_.get_receive_thread().has_realtime_priority();
    status.is_pinned = pipeline_.get_receive_thread().is_pinned();
    status.discontinuity_count = receiver_.get_discontinuity_count();
    status.last_error = unit_.get_last_error();
    status.stage_latencies = {
        {"receive", receiver_.get_packet_intervals().compute_percentiles()},
        {"wake", receiver_.get_wakeup_latency(node_index_).compute_percentiles()},
        {"process", processing_latency_.compute_percentiles()},
        {"transmit", transmitter_.get_queue_latency(node_index_).compute_percentiles()},
        {"margin", transmitter_.get_deadline_margin(node_index_).compute_percentiles()}};
    return status;
  }

 private:
  /// Spends at most 1% of the time on the sensor, but reads it at least once a second.
  bool poll_reference_lock() {
    const auto start = HostClock::now();
    if (start < next_lock_check_) return true;
    const bool is_locked = unit_.is_reference_locked();
    if (is_locked) next_lock_check_ = make_deadline(std::min(100 * get_seconds_since(start), 1.0));
    return is_locked;
  }

  void read_rx_gain() {
    rx_gain_db_ = unit_.read_rx_gain_db(node_index_);
    rx_full_scale_dbm_ = unit_.read_rx_full_scale_dbm(node_index_);
  }

  const StreamPipeline& pipeline_;
  RadioUnit& unit_;
  Receiver& receiver_;
  Transmitter& transmitter_;
  std::size_t node_index_;
  FaultLatch fault_latch_;
  HostClock::time_point next_lock_check_;
  double rx_gain_db_ = 0;
  double max_rx_gain_db_ = std::numeric_limits<double>::infinity();  ///< Known once it is reached
  std::optional<double> rx_full_scale_dbm_;
  std::optional<HostClock::time_point> wakeup_time_;
  LatencyHistogram processing_latency_;
};

void validate_units(std::span<const std::shared_ptr<RadioUnit>> units) {
  const RadioStatus reference = units.front()->get_tuned_status(0);
  std::set<std::string> serials;
  for (const auto& unit : units) {
    const RadioStatus status = unit->get_tuned_status(0);
    // A driver returns the same radio twice if two sets of arguments match it.
    if (!status.serial.empty() && !serials.insert(status.serial).second) {
      unit->throw_error(fmt::format(
          "serial {} is already assigned to another node; give each node distinct radio.args",
          status.serial));
    }
    if (!is_same_carrier(status.frequency_hz, reference.frequency_hz)) {
      unit->throw_error(fmt::format("its carrier is {:.2f} Hz, but that of {} is {:.2f} Hz; {}",
                                    status.frequency_hz, format_node_name(reference.node_id),
                                    reference.frequency_hz, kCommonCarrierAdvice));
    }
    if (std::abs(status.sample_rate / reference.sample_rate - 1) > 1e-8) {
      unit->throw_error(fmt::format(
          "its sample rate is {:.10g}, but that of {} is {:.10g}; choose a phy.sample_rate that "
          "divides every master clock",
          status.sample_rate, format_node_name(reference.node_id), reference.sample_rate));
    }
  }
}

class StreamingSession final : public RadioSession {
 public:
  explicit StreamingSession(std::span<const std::shared_ptr<RadioUnit>> units) {
    for (const auto& unit : units) {
      const StreamPipeline& pipeline = pipelines_.emplace_back(unit);
      for (std::size_t i = 0; i < unit->get_node_count(); ++i) radios_.emplace_back(pipeline, i);
    }
    if (units.front()->get_session_config().is_receive_only) {
      for (const StreamPipeline& pipeline : pipelines_) pipeline.wait_for_samples();
      return;
    }
    // Measure all units concurrently, so that the host has the load of a round.
    std::vector<std::future<void>> measurements;
    measurements.reserve(pipelines_.size());
    for (StreamPipeline& pipeline : pipelines_) {
      measurements.push_back(
          std::async(std::launch::async, &StreamPipeline::measure_lead_time, &pipeline));
    }
    for (auto& measurement : measurements) measurement.get();
  }

  ~StreamingSession() override {
    for (StreamPipeline& pipeline : pipelines_) pipeline.request_stop();
  }

  std::vector<Radio*> get_radios() override {
    std::vector<Radio*> radios;
    radios.reserve(radios_.size());
    for (StreamingRadio& radio : radios_) radios.push_back(&radio);
    return radios;
  }

  std::vector<RadioStatus> get_statuses() override {
    return radios_ | std::views::transform(&StreamingRadio::get_status) |
           std::ranges::to<std::vector<RadioStatus>>();
  }

  void retune_receivers(double frequency_hz) override {
    for (const StreamPipeline& pipeline : pipelines_) {
      RadioUnit& unit = pipeline.get_unit();
      unit.call_or_throw([&] { unit.retune_receivers(frequency_hz); });
    }
  }

 private:
  std::deque<StreamPipeline> pipelines_;
  std::deque<StreamingRadio> radios_;
};

}  // namespace

std::unique_ptr<RadioSession> start_streaming_session(
    std::span<const std::shared_ptr<RadioUnit>> units) {
  validate_units(units);
  return std::make_unique<StreamingSession>(units);
}

}  // namespace airsum::hw
