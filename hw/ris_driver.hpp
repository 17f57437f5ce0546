#pragma once

#include "core/ris_pattern.hpp"

namespace airsum::hw {

/// Driver interface for all reconfigurable intelligent surfaces (RIS) of a testbed, simulated or
/// real.
class RisDriver {
 public:
  RisDriver() = default;
  RisDriver(const RisDriver&) = delete;
  RisDriver& operator=(const RisDriver&) = delete;
  virtual ~RisDriver() = default;

  /// Blocks until `pattern` is applied. Throws RunError on failure.
  virtual void set_pattern(const RisPattern& pattern) = 0;
  /// Throws RunError unless the surface reads back the last pattern. That takes as long as setting
  /// it.
  virtual void verify_pattern() = 0;
};

}  // namespace airsum::hw
