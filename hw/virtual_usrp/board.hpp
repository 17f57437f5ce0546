#pragma once

#include <array>
#include <map>
#include <mutex>
#include <uhd/types/time_spec.hpp>

#include "hw/virtual_usrp/converter_filters.hpp"
#include "hw/virtual_usrp/fault_injector.hpp"
#include "hw/virtual_usrp/virtual_rf_chain.hpp"

namespace airsum::hw::virtual_usrp {

enum class Direction : std::uint8_t { rx, tx };

/// The device arguments that configure a board.
struct BoardOptions {
  int first_node_id = 0;
  int channel_count = 1;
  double slow_motion = 1;
  std::optional<RadioModel> model;  ///< Replaces that of the shared emulator
  std::optional<double> master_clock_hz;
  std::size_t rx_frame_count = 16;
};

/// State shared by a virtual USRP's property tree and streamers: node indices, clock and tuning.
/// Thread-safe.
class Board {
 public:
  static constexpr int kMaxChannels = 4;

  /// In `shared_memory`, channel c is node `first_node_id + c`. If `shared_memory` is null, each
  /// transmitter is looped back to all receivers of this board.
  Board(std::shared_ptr<SharedChannelMemory> shared_memory, const BoardOptions& options);

  [[nodiscard]] const RadioProfile& get_profile() const { return profile_; }
  [[nodiscard]] const BoardOptions& get_options() const { return options_; }
  [[nodiscard]] int get_channel_count() const { return channel_count_; }
  [[nodiscard]] const EmulatorClock& get_clock() const { return clock_; }
  /// The only rate of the generic model on a shared emulator; otherwise nullopt.
  [[nodiscard]] std::optional<double> get_fixed_rate() const;
  /// Returns true if the nodes share no frequency reference or PPS.
  [[nodiscard]] bool has_free_clock() const {
    return config_.settings.clock.source == emulator::ClockSource::free;
  }
  /// Blocks for the round trip of a control call.
  void wait_for_control_call() const;
  [[nodiscard]] double get_rx_full_scale_dbm(double gain_db) const;
  FaultInjector& get_fault_injector() { return fault_injector_; }

  /// Selects and returns the nearest reachable rate.
  double set_rate(Direction direction, double rate);
  RateConversion get_rate_conversion(Direction direction);
  ConverterFilters get_filters(Direction direction);
  void set_time_division_duplex(bool is_enabled) { is_time_division_duplex_ = is_enabled; }
  /// The memory that a streamer uses. Loopback mode has one per sample rate.
  std::shared_ptr<SharedChannelMemory> get_shared_memory(Direction direction);
  [[nodiscard]] int get_node_id(Direction direction, std::size_t channel) const;

  void tune_lo(Direction direction, int channel, double frequency_hz);
  void tune_dsp(Direction direction, int channel, double frequency_hz);
  void set_gain(Direction direction, int channel, double gain_db);
  TuningState get_tuning(Direction direction, std::size_t channel);

  void set_shared_reference(bool is_shared);
  void set_shared_pps(bool is_shared);
  bool is_reference_locked();

  /// Board time minus emulator time.
  uhd::time_spec_t get_time_offset();
  uhd::time_spec_t get_time_now() { return get_time_offset() + get_clock().get_time_s(); }
  uhd::time_spec_t get_time_last_pps();
  void set_time_now(const uhd::time_spec_t& time);
  void set_time_next_pps(const uhd::time_spec_t& time);

  /// Returns true while an injected fault makes every timed command late.
  bool are_commands_late();

 private:
  struct PendingTimeOffset {
    double edge_s;
    uhd::time_spec_t offset;
  };

  TuningState& get_nominal_tuning(Direction direction, std::size_t channel) {
    return tunings_.at(static_cast<std::size_t>(direction)).at(channel);
  }
  [[nodiscard]] double get_last_pps_edge_s() const;

  std::shared_ptr<SharedChannelMemory> shared_memory_;
  EmulatorConfig config_;
  BoardOptions options_;
  const RadioProfile& profile_;
  EmulatorClock clock_;
  int first_node_id_;
  int channel_count_;
  FaultInjector fault_injector_;
  double internal_clock_error_;
  double internal_pps_phase_s_;

  std::mutex mutex_;
  std::array<RateConversion, 2> rates_{};
  std::atomic<bool> is_time_division_duplex_ = false;
  std::map<double, std::shared_ptr<SharedChannelMemory>> loopbacks_by_rate_;
  std::array<std::array<TuningState, kMaxChannels>, 2> tunings_;
  bool uses_shared_reference_ = false;
  bool uses_shared_pps_ = false;
  uhd::time_spec_t time_offset_;
  std::optional<PendingTimeOffset> pending_offset_;
  std::optional<PendingTimeOffset> stale_pps_;  ///< The offset that this edge has latched
  double late_until_s_ = 0;
};

}  // namespace airsum::hw::virtual_usrp
