// The slot timer: each device sends the cyclic shift of its cap's slot, and the earliest occupied
// slot bounds the smallest cap.

#include "phy/analog/cyclic_shift.hpp"
#include "protocol/feedback/scheme.hpp"
#include "protocol/feedback/slot_detection.hpp"

namespace airsum::protocol {
namespace {

class SlotReceiver final : public FeedbackReceiver {
 public:
  TimerResult receive_timer(const ServerTimer& timer,
                            std::vector<control::Metric>& metrics) override {
    const TimerResult result =
        evaluate_slot_timer(timer, phy::compute_shift_amplitudes(timer.symbols[0]));
    if (result.min_cap_db)
      metrics.assign(timer.participants.size(), {db_to_amplitude(*result.min_cap_db), 1});
    return result;
  }
};

class SlotTransmitter final : public FeedbackTransmitter {
 public:
  void make_symbols(const DeviceTimer& timer, TimerSymbols& output) override {
    output.symbols.push_back(timer.make_slot_symbol(timer.request.window, timer.get_cap_db()));
  }

  [[nodiscard]] bool is_level_at_min_cap(const DeviceTimer& timer) const override {
    return timer.request.window.step_db == timer.settings.timer_step_db;
  }
};

}  // namespace

const FeedbackScheme kSlotFeedback{
    .provided_feedback = control::RequiredFeedback::least,
    .timer_name = "slots",
    .make_receiver = make_implementation<FeedbackReceiver, SlotReceiver>,
    .make_transmitter = make_implementation<FeedbackTransmitter, SlotTransmitter>};

}  // namespace airsum::protocol
