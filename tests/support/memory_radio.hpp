#pragma once

#include <algorithm>
#include <vector>

#include "hw/radio.hpp"

namespace airsum::test {

/// A radio that captures exactly what it has sent. `samples` is indexed by tick.
class MemoryRadio final : public hw::Radio {
 public:
  explicit MemoryRadio(std::size_t sample_count) : samples(sample_count) {}

  Tick get_time_ticks() override { return 0; }
  void wait_until(Tick /*tick*/) override {}
  void send(Tick start, std::span<const Sample> burst, bool /*is_continued*/) override {
    std::ranges::copy(burst, get_range(start, burst.size()).begin());
  }
  hw::FaultEvent finish_bursts() override { return fault; }
  [[nodiscard]] std::size_t get_rx_port_count() const override { return 1; }
  hw::FaultEvent capture_ports(Tick start, hw::PortBuffers ports) override {
    std::ranges::copy(get_range(start, ports.front().size()), ports.front().begin());
    return fault;
  }
  void set_rx_gain_db(double /*gain_db*/) override {}
  double get_rx_gain_db() override { return 0; }
  std::optional<double> get_rx_full_scale_dbm() override { return std::nullopt; }

  std::vector<Sample> samples;
  hw::FaultEvent fault;  ///< Reported by every capture and burst

 private:
  std::span<Sample> get_range(Tick start, std::size_t count) {
    return {&samples.at(start), &samples.at(start + count - 1) + 1};
  }
};

}  // namespace airsum::test
