#pragma once

#include <deque>
#include <functional>

#include "config/module_settings.hpp"
#include "dsp/rotation.hpp"
#include "hw/simulated/simulated_radio_session.hpp"
#include "runtime/in_process_network.hpp"
#include "tests/support/signals.hpp"

namespace airsum::test {

/// A radio whose bursts and captures a test can observe and corrupt.
class FaultInjectingRadio final : public hw::RadioDecorator {
 public:
  using RadioDecorator::RadioDecorator;

  std::function<void(Tick& start, std::vector<Sample>& burst)> on_send;
  std::function<hw::Fault(std::span<Sample>)> on_capture;
  hw::Fault injected_tx_fault = hw::Fault::none;
  Tick clock_lag_ticks = 0;
  double cfo_cycles_per_tick = 0;
  int send_count = 0;
  int capture_count = 0;

  Tick get_time_ticks() override { return RadioDecorator::get_time_ticks() - clock_lag_ticks; }
  void wait_until(Tick tick) override { RadioDecorator::wait_until(tick + clock_lag_ticks); }

  void send(Tick start, std::span<const Sample> burst, bool is_continued) override {
    ++send_count;
    std::vector copy(burst.begin(), burst.end());
    if (on_send) on_send(start, copy);
    if (cfo_cycles_per_tick != 0)
      dsp::rotate_phase(copy, cfo_cycles_per_tick * static_cast<double>(start),
                        cfo_cycles_per_tick);
    RadioDecorator::send(start + clock_lag_ticks, copy, is_continued);
  }

  [[nodiscard]] std::size_t get_rx_port_count() const override { return 1; }

  hw::FaultEvent capture_ports(Tick start, hw::PortBuffers ports) override {
    ++capture_count;
    const std::span<Sample> samples = ports.front();
    const hw::FaultEvent fault = RadioDecorator::capture_ports(start + clock_lag_ticks, ports);
    if (cfo_cycles_per_tick != 0)
      dsp::rotate_phase(samples, -cfo_cycles_per_tick * static_cast<double>(start),
                        -cfo_cycles_per_tick);
    return on_capture ? make_event(on_capture(samples), start)
                      : make_event(fault.kind, fault.tick - clock_lag_ticks);
  }

  hw::FaultEvent finish_bursts() override {
    const hw::FaultEvent fault = RadioDecorator::finish_bursts();
    const hw::Fault injected_fault = std::exchange(injected_tx_fault, hw::Fault::none);
    return injected_fault > fault.kind ? make_event(injected_fault, get_time_ticks())
                                       : make_event(fault.kind, fault.tick - clock_lag_ticks);
  }

 private:
  static hw::FaultEvent make_event(hw::Fault kind, Tick tick) {
    return {kind, kind == hw::Fault::none ? 0 : tick};
  }
};

/// Simulated radios, each wrapped in a FaultInjectingRadio.
class FaultInjectingTestbed {
 public:
  explicit FaultInjectingTestbed(const config::Settings& settings)
      : session_(config::make_emulator_settings(settings), 1 + settings.devices,
                 ms_to_ticks(settings.host_lead_ms, settings.channel.sample_rate),
                 settings.get_root_seed(), settings.get_trial_seed(1)) {
    for (hw::Radio* radio : session_.get_radios())
      radios_.push_back(&injecting_radios_.emplace_back(*radio));
  }

  FaultInjectingRadio& get_radio(int node_id) { return injecting_radios_.at(node_id); }
  std::span<hw::Radio* const> get_radios() { return radios_; }
  emulator::ChannelEmulator& get_emulator() { return session_.get_emulator(); }
  runtime::TickConverter make_tick_converter() {
    return [this](int from_node_id, int to_node_id, Tick tick) {
      return get_emulator().convert_tick(from_node_id, to_node_id,
                                         tick + get_radio(from_node_id).clock_lag_ticks) -
             get_radio(to_node_id).clock_lag_ticks;
    };
  }

 private:
  hw::SimulatedRadioSession session_;
  std::deque<FaultInjectingRadio> injecting_radios_;
  std::vector<hw::Radio*> radios_;
};

/// Returns a callback that moves each device's gradient out of `rows`.
inline runtime::GradientCallback make_row_callback(std::vector<Buffer<float>>& rows) {
  return [&rows](DeviceId device_id, int /*trial*/, int /*round*/, std::span<const float> /*model*/,
                 Buffer<float>& gradient) { gradient.swap(rows.at(device_id.get_index())); };
}

/// A server and its devices on a FaultInjectingTestbed.
class ProtocolFixture {
 public:
  static config::Settings make_awgn_settings(double snr_db = 20) {
    config::Settings settings;
    settings.devices = 4;
    settings.protocol.value_count = 30'000;  // Four or five frames
    settings.link_budget.snr_db = snr_db;
    settings.channel.fading.kind = emulator::FadingKind::none;
    return settings;
  }

  /// Rayleigh fading at 20 dB. With a `doppler_hz` of 0 it is redrawn for each round.
  static config::Settings make_fading_settings(double doppler_hz) {
    config::Settings settings = make_awgn_settings();
    settings.channel.fading.kind = emulator::FadingKind::rayleigh;
    settings.doppler_hz = settings.channel.fading.doppler_hz = doppler_hz;
    return settings;
  }

  static protocol::ProtocolSettings make_protocol_settings(config::Settings settings) {
    config::resolve_settings(settings);
    return config::make_protocol_settings(settings, settings.protocol.value_count);
  }

  explicit ProtocolFixture(const config::Settings& settings)
      : settings_(settings),
        testbed_(settings),
        network_(make_protocol_settings(settings), testbed_.get_radios(),
                 testbed_.make_tick_converter(), std::nullopt, make_row_callback(rows_)) {}

  FaultInjectingRadio& get_radio(int node_id) { return testbed_.get_radio(node_id); }
  runtime::InProcessNetwork& get_network() { return network_; }

  protocol::RoundResult run_round(std::vector<Buffer<float>> rows) {
    compute_row_mean(std::vector<RowView>(rows.begin(), rows.end()), true_mean);
    mean.clear();
    testbed_.get_emulator().set_epoch(++round_);
    rows_ = std::move(rows);
    network_.broadcast_model(1, round_, {});
    return network_.aggregate_gradients(round_, mean);
  }

  protocol::RoundResult run_round() {
    return run_round(make_gaussian_rows(settings_.devices, settings_.protocol.value_count, round_));
  }

  /// Returns the air time of `result` over that of the payload's symbols alone.
  [[nodiscard]] double compute_air_time_ratio(const protocol::RoundResult& result) const {
    const phy::PayloadLayout layout = settings_.protocol.get_payload_layout();
    return static_cast<double>(result.air_ticks) / static_cast<double>(layout.get_symbol_count()) /
           layout.get_numerology().get_symbol_length();
  }

  void skip_round() { ++round_; }

  [[nodiscard]] double compute_nmse_db() const { return test::compute_nmse_db(mean, true_mean); }

  Buffer<float> mean;
  Buffer<float> true_mean;

 private:
  config::Settings settings_;
  FaultInjectingTestbed testbed_;
  std::vector<Buffer<float>> rows_;
  runtime::InProcessNetwork network_;
  int round_ = 0;
};

}  // namespace airsum::test
