// A slot timer with two symbols. The amplitude in a slot counts its devices, so the server obtains
// a histogram of the caps and one of the gradient norms.

#include <algorithm>

#include "phy/analog/cyclic_shift.hpp"
#include "protocol/feedback/scheme.hpp"
#include "protocol/feedback/slot_detection.hpp"

namespace airsum::protocol {
namespace {

control::SlotWindow make_norm_window(const auto& timer) {
  return timer.request.window.make_norm_window(amplitude_to_db(timer.target_rx_amplitude));
}

class HistogramReceiver final : public FeedbackReceiver {
 public:
  TimerResult receive_timer(const ServerTimer& timer,
                            std::vector<control::Metric>& metrics) override {
    const phy::Spectrum cap_amplitudes = phy::compute_shift_amplitudes(timer.symbols[0]);
    const TimerResult result = evaluate_slot_timer(timer, cap_amplitudes);
    if (!result.min_cap_db) return result;
    if (!receive_histograms(timer, cap_amplitudes, metrics))
      return {.failure = {0, FailureCause::timer_detection_failed}};
    // The coarse window gives a complete result only if all gradients are zero.
    if (timer.request.window == control::SlotWindow::make_coarse())
      metrics.assign(timer.participants.size(), {db_to_amplitude(*result.min_cap_db), 0});
    return result;
  }

 private:
  /// Returns false if a histogram does not add up to the number of participants.
  bool receive_histograms(const ServerTimer& timer, const phy::Spectrum& cap_amplitudes,
                          std::vector<control::Metric>& metrics) {
    const auto device_count = static_cast<int>(timer.participants.size());
    const phy::Spectrum norm_amplitudes = phy::compute_shift_amplitudes(timer.symbols[1]);
    if (!count_slots(norm_amplitudes, timer.target_rx_amplitude, device_count, slots_))
      return false;
    const control::SlotWindow norm_window = make_norm_window(timer);
    double mean_square = 0;
    for (const int slot : slots_) {
      mean_square +=
          db_to_power(norm_window.get_lower_edge_db(slot) + norm_window.step_db / 2) / device_count;
    }
    if (!count_slots(cap_amplitudes, timer.target_rx_amplitude, device_count, slots_)) return false;
    // The histograms do not pair a norm with a cap, so every device is given the overall RMS.
    const double rms = std::sqrt(mean_square);
    metrics.clear();
    for (const int slot : slots_)
      metrics.push_back({rms * db_to_amplitude(timer.request.window.get_lower_edge_db(slot)), rms});
    return true;
  }

  std::vector<int> slots_;
};

class HistogramTransmitter final : public FeedbackTransmitter {
 public:
  void make_symbols(const DeviceTimer& timer, TimerSymbols& output) override {
    output.symbols.push_back(timer.make_slot_symbol(timer.request.window, timer.get_cap_db()));
    output.symbols.push_back(
        timer.make_slot_symbol(make_norm_window(timer), amplitude_to_db(timer.metric.rms)));
  }

  /// The server knows only the slot of a cap, and the rule assumes clipping at its lower edge.
  [[nodiscard]] double get_level_limit(const DeviceTimer& timer) const override {
    const control::SlotWindow& window = timer.request.window;
    return db_to_amplitude(window.get_lower_edge_db(window.get_slot(timer.get_cap_db())));
  }
};

}  // namespace

const FeedbackScheme kHistogramFeedback{
    .provided_feedback = control::RequiredFeedback::histogram,
    .make_receiver = make_implementation<FeedbackReceiver, HistogramReceiver>,
    .make_transmitter = make_implementation<FeedbackTransmitter, HistogramTransmitter>,
    .symbol_count = 2,
    .allows_precise_reciprocity = false};

}  // namespace airsum::protocol
