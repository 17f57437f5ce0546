#include "control/slot_window.hpp"

#include <algorithm>
#include <cmath>

namespace airsum::control {

SlotWindow SlotWindow::make_coarse() { return make_centered(0, kCoarseStepDb); }

SlotWindow SlotWindow::make_centered(double level_db, double step_db) {
  constexpr int kSlotsBelow = kSlotCount / 2 - 1;
  return {(std::floor(level_db / step_db) - kSlotsBelow) * step_db, step_db};
}

int SlotWindow::get_slot(double cap_db) const {
  return static_cast<int>(std::clamp(std::floor((cap_db - origin_db) / step_db) + 1, 0.0,
                                     static_cast<double>(kSlotCount - 1)));
}

}  // namespace airsum::control
