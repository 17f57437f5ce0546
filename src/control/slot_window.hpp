#pragma once

namespace airsum::control {

/// Maps a device's cap, in dB, to a timer slot. Caps below or above the window map to the first or
/// last slot.
struct SlotWindow {
  static constexpr int kSlotCount = 192;
  static constexpr double kCoarseStepDb = 12;

  static constexpr double kNormStepDb = 3;

  double origin_db = 0;  ///< The lower edge of slot 1
  double step_db = 1;

  /// Spans the cap of every gradient that float32 can hold.
  static SlotWindow make_coarse();
  /// The window centred on `level_db` whose edges are multiples of `step_db`.
  static SlotWindow make_centered(double level_db, double step_db);

  /// The window for the RMS of gradients whose caps lie in this window, at a gain near `gain_db`.
  [[nodiscard]] SlotWindow make_norm_window(double gain_db) const {
    return make_centered(gain_db - get_lower_edge_db(kSlotCount / 2), kNormStepDb);
  }

  [[nodiscard]] int get_slot(double cap_db) const;
  /// Lower bound on the caps in `slot`, which must be above 0.
  [[nodiscard]] double get_lower_edge_db(int slot) const {
    return origin_db + (slot - 1) * step_db;
  }
  [[nodiscard]] static bool is_interior(int slot) { return slot > 0 && slot < kSlotCount - 1; }

  bool operator==(const SlotWindow&) const = default;
};

}  // namespace airsum::control
