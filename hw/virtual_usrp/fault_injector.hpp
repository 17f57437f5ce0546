#pragma once

#include <atomic>
#include <limits>
#include <uhd/utils/log.hpp>

#include "hw/virtual_usrp/emulator_config.hpp"

namespace airsum::hw::virtual_usrp {

/// Decides when the configured fault of one radio triggers. Thread-safe.
class FaultInjector {
 public:
  explicit FaultInjector(const FaultConfig& config) : config_(config) {
    if (config.after_bursts == 0) trigger_fault();
  }

  /// Call at the end of each burst with non-zero samples.
  void count_burst() {
    const int bursts_since_first_trigger = ++burst_count_ - config_.after_bursts;
    if (bursts_since_first_trigger == 0 ||
        (bursts_since_first_trigger > 0 && config_.every_bursts > 0 &&
         bursts_since_first_trigger % config_.every_bursts == 0)) {
      trigger_fault();
    }
  }

  /// Returns the fault size once per trigger if `kind` is the configured kind, otherwise 0.
  double consume_transient_fault(FaultKind kind) {
    return kind == config_.kind && is_pending_.exchange(false) ? log_and_get_size() : 0;
  }

  /// Returns the fault size times the trigger count if `kind` is the configured kind, otherwise 0.
  [[nodiscard]] double get_accumulated_fault(FaultKind kind) const {
    return kind == config_.kind && trigger_count_ > 0 ? trigger_count_ * log_and_get_size() : 0;
  }

 private:
  void trigger_fault() {
    ++trigger_count_;
    is_pending_ = true;
  }

  /// Returns the fault's size, and logs its first use.
  [[nodiscard]] double log_and_get_size() const {
    if (!is_logged_.exchange(true)) {
      UHD_LOG_INFO("VIRTUAL", "the fault acts on node " << config_.node);
    }
    return get_fault_size();
  }

  [[nodiscard]] double get_fault_size() const {
    if (config_.size) return *config_.size;
    switch (config_.kind) {
      case FaultKind::late_head:
        return 400;
      case FaultKind::underflow:
      case FaultKind::cycle_slip:
        return 100;
      case FaultKind::overflow:
        return 5000;
      case FaultKind::late_commands:
      case FaultKind::send_hang:
      case FaultKind::recv_hang:
        return std::numeric_limits<double>::infinity();
      case FaultKind::carrier_offset:
        return 3;
      case FaultKind::tx_delay:
        return 40;
      case FaultKind::dc_offset:
        return 0.2;
      default:
        return 1;
    }
  }

  FaultConfig config_;
  std::atomic<int> burst_count_ = 0;
  std::atomic<int> trigger_count_ = 0;
  std::atomic<bool> is_pending_ = false;
  mutable std::atomic<bool> is_logged_ = false;
};

}  // namespace airsum::hw::virtual_usrp
