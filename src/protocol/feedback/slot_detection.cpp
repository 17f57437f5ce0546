#include "protocol/feedback/slot_detection.hpp"

#include <algorithm>
#include <numeric>

namespace airsum::protocol {

using control::SlotWindow;

std::optional<int> find_earliest_slot(const phy::Spectrum& amplitudes, double target_rx_amplitude) {
  // Devices are received in phase and most slots are empty, so the median quadrature amplitude
  // measures the noise.
  std::array<float, phy::kMaxActiveSubcarrierCount> storage;
  const std::span quadrature = std::span(storage).first(amplitudes.size());
  std::ranges::transform(amplitudes, quadrature.begin(),
                         [](Sample z) { return std::abs(z.imag()); });
  const auto middle = quadrature.begin() + std::ssize(quadrature) / 2;
  std::ranges::nth_element(quadrature, middle);
  const double deviation = *middle / 0.6745;

  const double threshold = target_rx_amplitude / 2;
  if (!(5.5 * deviation < threshold)) return std::nullopt;
  for (int slot = 0; slot < SlotWindow::kSlotCount; ++slot) {
    // A device in a fade may arrive with any phase.
    if (std::norm(amplitudes[slot]) > threshold * threshold) return slot;
  }
  return std::nullopt;
}

bool count_slots(const phy::Spectrum& amplitudes, double target_rx_amplitude, int device_count,
                 std::vector<int>& slots) {
  std::array<double, SlotWindow::kSlotCount> counts;
  for (int slot = 0; double& count : counts)
    count = std::max(std::round(amplitudes[slot++].real() / target_rx_amplitude), 0.0);
  const double total = std::reduce(counts.begin(), counts.end());
  // A slot with many devices is miscounted by a few percent, which changes the step size by as
  // much.
  if (!(std::abs(total - device_count) <= device_count / 8.0)) return false;
  slots.clear();
  double cumulative_count = 0;
  for (int slot = 0; slot < SlotWindow::kSlotCount; ++slot) {
    cumulative_count += counts[slot];
    slots.resize(std::lround(cumulative_count / total * device_count), slot);
  }
  return true;
}

TimerResult evaluate_earliest_slot(const SlotWindow& window, int earliest_slot,
                                   double fine_step_db) {
  const double edge_db = window.get_lower_edge_db(earliest_slot);
  if (window.step_db == fine_step_db) {
    if (!SlotWindow::is_interior(earliest_slot)) return {.next_window = SlotWindow::make_coarse()};
    // The window moves only when the level nears its edge.
    const bool is_central =
        std::abs(earliest_slot - SlotWindow::kSlotCount / 2) < SlotWindow::kSlotCount / 6;
    return {true, edge_db, is_central ? window : SlotWindow::make_centered(edge_db, fine_step_db)};
  }
  if (SlotWindow::is_interior(earliest_slot))
    return {.next_window = SlotWindow::make_centered(edge_db + window.step_db / 2, fine_step_db)};
  if (earliest_slot == 0) return {.failure = {0, FailureCause::timer_detection_failed}};
  // Only zero gradients lie above the coarse window. Its top edge scales the noise to 0.
  return {true, edge_db};
}

TimerResult evaluate_slot_timer(const ServerTimer& timer, const phy::Spectrum& amplitudes) {
  ServerDiagnostics& diagnostics = timer.diagnostics;
  diagnostics.timer_window = timer.request.window;
  for (int slot = 0; float& count : diagnostics.slot_counts)
    count = amplitudes[slot++].real() / static_cast<float>(timer.target_rx_amplitude);
  const auto earliest_slot = find_earliest_slot(amplitudes, timer.target_rx_amplitude);
  if (!earliest_slot) return {.failure = {0, FailureCause::timer_detection_failed}};
  return evaluate_earliest_slot(timer.request.window, *earliest_slot, timer.settings.timer_step_db);
}

}  // namespace airsum::protocol
