#pragma once

#include <array>

#include "protocol/settings.hpp"

namespace airsum::protocol {

/// The lead time that a burst would have needed: the radio's minimum plus the host's latency.
/// `slack_ticks` is the time from queueing the burst to its start, under a lead of `lead_ticks`.
/// Returns 0 if the lead is fixed or no burst was queued.
Tick compute_required_lead(const ProtocolSettings& settings, Tick lead_ticks,
                           std::optional<Tick> slack_ticks);

/// Selects the time between a capture and the burst that responds to it. A longer lead makes late
/// bursts less likely, but slows the rounds and increases channel aging. An adaptive lead follows
/// the 95th percentile of the leads that recent attempts required. A host stall is an outlier that
/// no usable lead covers, so it costs a retry and is then ignored.
class LeadTimeController {
 public:
  explicit LeadTimeController(const ProtocolSettings& settings);

  /// The lead of an attempt that follows `late_count` late attempts of the same round.
  [[nodiscard]] Tick get_lead_ticks(int late_count) const;

  /// Records an attempt that ended at `now` and used `lead_ticks`. `required_ticks` is the largest
  /// required lead that a node measured.
  void add_measurement(Tick now, Tick lead_ticks, Tick required_ticks, bool is_late);

 private:
  struct Measurement {
    Tick tick;
    Tick required_ticks;
  };

  static constexpr std::size_t kHistorySize = 64;

  [[nodiscard]] const Measurement& get_recent_measurement(std::size_t age) const {
    return history_[(measurement_count_ + kHistorySize - 1 - age) % kHistorySize];
  }

  bool is_adaptive_;
  Tick min_ticks_;
  Tick max_ticks_;
  Tick window_ticks_;
  Tick lead_ticks_;
  std::array<Measurement, kHistorySize> history_{};
  std::size_t measurement_count_ = 0;
};

}  // namespace airsum::protocol
