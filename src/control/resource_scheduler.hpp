#pragma once

#include <span>
#include <vector>

#include "control/resources.hpp"
#include "core/device_id.hpp"

// The poster's per-round decision: device selection, bit depth, batch size, CPU clock and bit rate.

namespace airsum::control {

enum class AllocationPolicy : std::uint8_t {
  exact,       ///< Minimum power for the maximum latency over the devices
  poster,      ///< (5) and (6), which weight each device's latency as if it were the maximum
  equal_rate,  ///< Baseline: all devices transmit at the optimal common rate
};

struct SchedulerSettings {
  AllocationPolicy allocation = AllocationPolicy::exact;
  std::vector<double> bits{2, 3, 4, 6, 8};
  std::vector<double> batches{1, 4, 16, 64};
  double half_samples = 32;  ///< The information at which the accuracy surrogate is 0.5
  double sample_cycles = 1e6;
  double server_cycles = 1e6;  ///< Per transmitting device
  Cpu device{1e8, 1e9, 1e-27};
  Cpu server{1e8, 3e9, 1e-27};
};

/// The virtual queues divided by V, in watts.
struct LyapunovWeights {
  double latency;   ///< Per second
  double learning;  ///< Per unit of the accuracy surrogate
};

struct ScheduledDevice {
  DeviceId device;
  int bits;
  ResourceAllocation resources;
};

struct RoundAllocation {
  std::vector<ScheduledDevice> senders;  ///< Sorted by device
  int batch_size = 0;
  double server_s = 0;
  double server_w = 0;
};

class ResourceScheduler {
 public:
  /// `packet_bits` is the gradient's packet length for each entry of `settings.bits`.
  ResourceScheduler(SchedulerSettings settings, const RadioLimits& limits,
                    std::vector<double> packet_bits)
      : settings_(std::move(settings)), limits_(limits), packet_bits_(std::move(packet_bits)) {}

  /// Minimises (4) greedily. `snrs` are at maximum power. Devices are selected for deadlines around
  /// `nominal_latency_s`. At least one device is selected, unless none can reach the minimum rate.
  RoundAllocation schedule_round(LyapunovWeights weights, std::span<const double> snrs,
                                 double nominal_latency_s);

 private:
  struct Option {
    std::size_t link_index;       ///< Into links_
    std::size_t bit_depth_index;  ///< Into settings_.bits
    ResourceAllocation resources;
  };

  /// Totals over a set of selected options.
  struct Totals {
    double count = 0;
    double latency_s = 0;
    double power_w = 0;
    double information = 0;
  };

  [[nodiscard]] Workload get_workload(std::size_t bit_depth_index, double batch_size) const {
    return {batch_size * settings_.sample_cycles, packet_bits_[bit_depth_index]};
  }
  [[nodiscard]] ResourceAllocation compute_fastest_allocation(const Option& option,
                                                              double batch_size) const;
  [[nodiscard]] Totals add_option(Totals totals, const Option& option, double batch_size) const;
  [[nodiscard]] double compute_objective(const Totals& totals) const;
  void update_best(const Totals& totals, double batch_size);

  /// Runs the greedy selection for each batch size. Options for which `allocate` returns a rate of
  /// 0 are excluded.
  template <class Allocator>
  void select_greedily(const Allocator& allocate);
  void select_for_deadlines(double nominal_latency_s);
  void select_equal_rate();
  void equalise_latencies();

  SchedulerSettings settings_;
  RadioLimits limits_;
  std::vector<double> packet_bits_;

  LyapunovWeights weights_{};
  std::vector<DeviceId> devices_;  ///< Devices with a usable link
  std::vector<double> snrs_;
  std::vector<ShannonLinkModel> links_;
  std::vector<ResourceAllocation> server_allocations_;  ///< Indexed by selected device count
  std::vector<Option> options_;
  std::vector<Option> selected_;
  std::vector<Option> best_;
  double best_batch_size_ = 0;
  double best_objective_ = 0;
};

}  // namespace airsum::control
