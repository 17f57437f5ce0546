#pragma once

#include <optional>

#include "core/host_clock.hpp"
#include "emulator/channel_emulator.hpp"
#include "hw/virtual_usrp/radio_profile.hpp"

namespace airsum::hw::virtual_usrp {

/// Faults that users of real USRPs have reported. docs/virtual-usrp.md describes each.
enum class FaultKind : std::uint8_t {
  none,
  late_head,
  underflow,
  overflow,
  lost_packet,
  dropped_commands,
  late_commands,
  send_hang,
  recv_hang,
  cycle_slip,
  second_slip,
  phase_jump,
  carrier_offset,
  tx_delay,
  dc_offset,
  lost_lock,
};

struct FaultConfig {
  FaultKind kind = FaultKind::none;
  int node = 1;
  int after_bursts = 0;
  int every_bursts = 0;        ///< 0 triggers the fault once
  std::optional<double> size;  ///< The unit depends on `kind`
};

/// Emulator time. It is derived from the host's monotonic clock, so it is equal in all processes.
class EmulatorClock {
 public:
  /// Starts 0.3 s before a PPS edge, because radio start-up waits for one.
  explicit EmulatorClock(double slow_motion = 1)
      : slow_motion_(slow_motion), epoch_(HostClock::now()) {}

  [[nodiscard]] double get_time_s() const {
    const double time_s = kStartS + get_seconds_since(epoch_) / slow_motion_;
    return clock_model_ ? clock_model_->to_local_tick(time_s * sample_rate_) / sample_rate_
                        : time_s;
  }

  [[nodiscard]] HostClock::time_point to_host_time(double time_s) const {
    if (clock_model_ && std::isfinite(time_s))
      time_s = clock_model_->to_reference_tick(time_s * sample_rate_) / sample_rate_;
    return make_deadline((time_s - kStartS) * slow_motion_, epoch_);
  }

  /// Returns this clock with the epoch, frequency error and drift of `clock_model`.
  [[nodiscard]] EmulatorClock to_node_clock(const emulator::ClockModel& clock_model,
                                            double sample_rate) const {
    EmulatorClock node_clock = *this;
    node_clock.clock_model_ = clock_model;
    node_clock.sample_rate_ = sample_rate;
    return node_clock;
  }

 private:
  static constexpr double kStartS = 0.7;

  std::optional<emulator::ClockModel> clock_model_;  ///< Unset for reference time
  double sample_rate_ = 1;
  double slow_motion_;
  HostClock::time_point epoch_;
};

/// The parameters from which every process renders the same channel. encode_config
/// stores them in shared memory.
struct EmulatorConfig {
  emulator::ChannelSettings settings;
  int node_count = 2;
  Seed testbed_seed{0};
  Seed trial_seed{0};
  double host_lead_ms = 1;
  FaultConfig fault;
  EmulatorClock clock;
  emulator::SharedArray<RadioModel> radio_models{};  ///< By node id; generic beyond its end
  std::optional<double> amplifier_settling_us{};     ///< Replaces the value of each model

  [[nodiscard]] EmulatorClock get_node_clock(int node_id) const {
    return clock.to_node_clock({settings.clock, settings.sample_rate,
                                testbed_seed.derive_seed(node_id), trial_seed.derive_seed(node_id)},
                               settings.sample_rate);
  }
};

}  // namespace airsum::hw::virtual_usrp
