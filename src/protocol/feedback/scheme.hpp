#pragma once

// A feedback scheme tells the server what its power rule needs to know about the devices. They send
// timers until the server has the metrics for a grant. To add a scheme, implement both halves in
// one file, define its FeedbackScheme there, and add a line to schemes.inc.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/feedback/grant.hpp"
#include "protocol/feedback/timer.hpp"

namespace airsum::protocol {

struct TimerResult {
  bool is_complete = false;  ///< The metrics are written, and the power rule can set the level
  /// The smallest cap, if the timer measures it.
  std::optional<double> min_cap_db{};
  std::optional<control::SlotWindow> next_window{};  ///< Unset: the window stays
  bool has_collision = false;
  AttemptFailure failure{};  ///< Set if the timer was unreadable
};

/// The server's half of a scheme.
class FeedbackReceiver {
 public:
  virtual ~FeedbackReceiver() = default;

  /// Receives one timer. Writes one metric per participant if the result is complete.
  virtual TimerResult receive_timer(const ServerTimer& timer,
                                    std::vector<control::Metric>& metrics) = 0;
};

/// A device's half of a scheme.
class FeedbackTransmitter {
 public:
  virtual ~FeedbackTransmitter() = default;

  /// Leaves `output` empty to stay silent.
  virtual void make_symbols(const DeviceTimer& timer, TimerSymbols& output) = 0;
  /// Returns the largest receive amplitude that the device targets after `timer`.
  [[nodiscard]] virtual double get_level_limit(const DeviceTimer& /*timer*/) const {
    return std::numeric_limits<double>::infinity();
  }
  /// Returns whether the grant for `timer` is within one fine step of the smallest cap. Only then
  /// does power headroom at every device indicate a false detection.
  [[nodiscard]] virtual bool is_level_at_min_cap(const DeviceTimer& /*timer*/) const {
    return false;
  }
};

struct FeedbackScheme {
  control::RequiredFeedback provided_feedback;
  /// The value of `timer.scheme` that selects it. Empty if it has no alternative.
  std::string_view timer_name{};
  std::unique_ptr<FeedbackReceiver> (*make_receiver)();
  std::unique_ptr<FeedbackTransmitter> (*make_transmitter)();

  int symbol_count = 1;  ///< Of a timer, or of each device's part of it if `is_per_device`
  /// Each device has its own timer symbols and grant packet, and its metric identifies it.
  bool is_per_device = false;
  bool carries_packets = false;  ///< Timer symbols are coded packets, not cyclic shifts
  /// Each timer depends on the result of the previous one, so timers cannot be pipelined.
  bool is_sequential = false;
  /// False for energy-saving rules: long pilots and boosted reference symbols would cost more
  /// energy than their low-SNR payload.
  bool allows_precise_reciprocity = true;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define AIRSUM_FEEDBACK_SCHEME(name) extern const FeedbackScheme name;
#include "protocol/feedback/schemes.inc"
#undef AIRSUM_FEEDBACK_SCHEME

/// For the factories of a FeedbackScheme.
template <class Interface, class Implementation>
std::unique_ptr<Interface> make_implementation() {
  return std::make_unique<Implementation>();
}

/// Returns the non-empty `timer_name`s, in the order of schemes.inc.
std::vector<std::string> get_timer_scheme_names();

/// Of the schemes that provide what the power rule requires, returns the one that is named
/// `settings.timer_scheme`, or the first if none is.
const FeedbackScheme& select_feedback_scheme(const ProtocolSettings& settings);

/// Returns whether reciprocity is calibrated with long pilots and checked with boosted references.
inline bool uses_precise_reciprocity(const ProtocolSettings& settings) {
  return settings.uses_reciprocity && select_feedback_scheme(settings).allows_precise_reciprocity;
}

}  // namespace airsum::protocol
