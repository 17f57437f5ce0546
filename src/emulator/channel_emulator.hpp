#pragma once

#include <optional>
#include <span>
#include <vector>

#include "emulator/fading.hpp"
#include "emulator/front_end.hpp"
#include "emulator/interference/interferer.hpp"
#include "emulator/multipath_filter.hpp"
#include "emulator/propagation.hpp"

namespace airsum::emulator {

struct ChannelSettings {
  double sample_rate = 10e6;
  double tx_full_scale_dbm = 32;  ///< Transmit power at 0 dBFS
  double path_gain_db = -124;
  double noise_dbm = -113;  ///< Over the whole sampled band
  FadingSettings fading;
  DeviceGeometry geometry{};
  RisSettings ris{};
  ClockSettings clock;
  FrontEndSettings front_end;
  InterferenceSettings interference{};
  ChannelTrace trace{};
};

/// The longest path delay that the emulator supports, in samples.
inline constexpr double kMaxPathDelayTicks = 960;

/// Throws InputError for incompatible settings.
void validate_settings(const ChannelSettings& settings);

/// A burst at a node's antenna. `start` is on that node's clock.
struct TxBurst {
  int node_id;
  Tick start;
  ConstSplitComplexSpan samples;

  [[nodiscard]] Tick get_end_tick() const { return start + static_cast<Tick>(samples.size); }
};

/// Emulates the path from one node's transmit samples to another's receive samples. Node 0 is the
/// server. It stores no signals: the driver owns the bursts and passes them to receive(). Calls for
/// different nodes may run on different threads.
class ChannelEmulator {
 public:
  /// `hardware_seed` determines the hardware; `trial_seed` the fading, noise, interference, jitter
  /// and phases.
  ChannelEmulator(const ChannelSettings& settings, int node_count, Seed hardware_seed,
                  Seed trial_seed);

  /// Selects the fading realisation, unless the fading is time-varying.
  void set_epoch(std::uint64_t epoch) { epoch_ = epoch; }

  /// Sets the RIS element states for all subsequent captures.
  void set_pattern(const RisPattern& pattern);
  [[nodiscard]] const RisPattern& get_pattern() const { return pattern_; }

  /// Delays the node's clock by `clock_step_s` relative to its initial offset.
  void set_clock_step(int node_id, double clock_step_s);

  Interferer& get_interferer() { return interferer_; }
  FrontEnd& get_front_end(int node_id) { return nodes_.at(node_id).front_end; }

  /// The power at the antenna that corresponds to 0 dBFS at the node's current gain.
  [[nodiscard]] double get_rx_full_scale_dbm(int node_id) const;

  /// Converts `tick` from the clock of node `from` to that of node `to`, ignoring static timing
  /// offsets.
  [[nodiscard]] Tick convert_tick(int from, int to, Tick tick) const {
    return tick + std::llround(compute_clock_difference(from, to, tick));
  }

  /// A burst affects samples at most this many ticks before its start or after its end.
  [[nodiscard]] Tick get_max_delay_ticks() const { return max_delay_ticks_; }

  /// Renders the samples of `node_id` from `start` on its local clock. The order of `bursts`
  /// determines the floating-point rounding.
  void receive(int node_id, Tick start, std::span<const TxBurst> bursts, std::span<Sample> out);

 private:
  /// A link's paths and filter during one update interval.
  struct LinkState {
    std::vector<Path> paths;
    MultipathFilter filter;  ///< Unused with free-running clocks
    std::optional<Tick> interval;
    std::uint64_t epoch = 0;
  };

  struct Link {
    std::vector<LinkState> states;  ///< A ring indexed by update interval; empty until first used
    FadingCache fading_cache;
    double delay_s = 0;
    double gain = 0;

    void invalidate_states() {
      for (LinkState& state : states) state.interval.reset();
    }
  };

  struct Node {
    FrontEnd front_end;
    double clock_offset_s;
    double downlink_gain;
    std::vector<Link> links;  ///< From each node to this one
    double clock_step_s = 0;
  };

  [[nodiscard]] double compute_clock_difference(int from, int to, Tick tick) const;
  [[nodiscard]] Tick get_interval(Tick tick) const {
    return update_ticks_ ? floor_div(tick, *update_ticks_) : 0;
  }
  [[nodiscard]] std::size_t get_state_index(Tick interval) const {
    return static_cast<std::size_t>(interval) & (state_count_ - 1);
  }
  void add_drifting_burst(const TxBurst& burst, int node_id, std::span<const Path> paths,
                          Tick start, SplitComplexSpan sum) const;
  void add_received_burst(const TxBurst& burst, int node_id, Tick start,
                          SplitComplexSpan sum) const;
  void update_link(const TxBurst& burst, int node_id, Tick start, Tick end);
  void receive_block(int node_id, Tick start, std::span<const TxBurst> bursts,
                     std::span<Sample> out) const;

  ChannelSettings settings_;
  Propagation propagation_;
  Interferer interferer_;
  RisPattern pattern_;
  std::vector<Node> nodes_;
  std::optional<Tick> update_ticks_;  ///< Unset if the channel is constant within an epoch
  std::size_t state_count_;           ///< A power of two
  double path_amplitude_;
  Tick max_delay_ticks_;
  std::uint64_t epoch_ = 0;
};

}  // namespace airsum::emulator
