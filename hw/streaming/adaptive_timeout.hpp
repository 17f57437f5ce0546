#pragma once

#include "core/threading/event_notifier.hpp"

namespace airsum::hw {

/// A timeout that drops to a tenth after it has expired, until a wait succeeds again, so that an
/// unresponsive radio ends a trial within seconds.
class AdaptiveTimeout {
 public:
  explicit AdaptiveTimeout(double timeout_s) : timeout_s_(timeout_s) {}

  /// Returns false if `predicate` is still false at the timeout.
  template <class Predicate>
  bool wait_until(EventNotifier& notifier, const Predicate& predicate) {
    is_responsive_ = notifier.wait_for(is_responsive_ ? timeout_s_ : timeout_s_ / 10, predicate);
    return is_responsive_;
  }

 private:
  double timeout_s_;
  bool is_responsive_ = true;
};

}  // namespace airsum::hw
