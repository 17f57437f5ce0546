#pragma once

#include <atomic>

#include "hw/radio.hpp"

namespace airsum::hw {

/// Stores the first fault until it is consumed. Lock-free and thread-safe.
class FaultLatch {
 public:
  void latch_fault(FaultEvent fault) {
    if (!fault) return;
    std::int64_t empty = 0;
    packed_.compare_exchange_strong(
        empty, fault.tick << kKindBits | static_cast<std::int64_t>(fault.kind));
  }

  [[nodiscard]] bool has_fault() const { return packed_ != 0; }

  FaultEvent consume_fault() {
    const std::int64_t packed = packed_.exchange(0);
    return {static_cast<Fault>(packed & ((1 << kKindBits) - 1)), packed >> kKindBits};
  }

 private:
  /// The kind and the tick share one atomic word. 60 bits of ticks cover 73 years at 250 MS/s.
  static constexpr int kKindBits = 4;
  static_assert(static_cast<int>(Fault::driver_error) < 1 << kKindBits);

  std::atomic<std::int64_t> packed_ = 0;
};

}  // namespace airsum::hw
