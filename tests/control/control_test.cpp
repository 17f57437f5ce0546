#include "control/rule.hpp"
#include "control/slot_window.hpp"
#include "tests/support/property.hpp"

namespace airsum::control {
namespace {

using test::generate_in_range;

AIRSUM_PROPERTY(SlotWindow, LowerEdgeIsWithinOneStepBelowTheCap, ()) {
  const double step_db = generate_in_range(125, 1000) / 1000.0;
  const double centre_db = generate_in_range(-900'000, 900'000) / 1000.0;
  const double cap_db = centre_db + generate_in_range(-9400, 9400) / 100.0 * step_db;
  const SlotWindow window = SlotWindow::make_centered(centre_db, step_db);
  const int slot = window.get_slot(cap_db);
  RC_ASSERT(SlotWindow::is_interior(slot));
  RC_ASSERT(window.get_lower_edge_db(slot) <= cap_db + 1e-9);
  RC_ASSERT(window.get_lower_edge_db(slot) > cap_db - step_db - 1e-9);
}

TEST(SlotWindow, ClampsOutOfRangeCapsToEndSlots) {
  const SlotWindow window = SlotWindow::make_centered(0, 0.25);
  EXPECT_EQ(window.get_slot(-100), 0);
  EXPECT_EQ(window.get_slot(100), SlotWindow::kSlotCount - 1);
  EXPECT_EQ(SlotWindow::make_coarse().get_slot(compute_cap(0)), SlotWindow::kSlotCount - 1);
}

TEST(Cda, AdaptiveRateFollowsEquation45) {
  const PowerSettings adaptive{.scheme = Scheme::cda_a, .decay_rounds = 100};
  EXPECT_DOUBLE_EQ(compute_rate_factor(adaptive, 1), 1);
  EXPECT_DOUBLE_EQ(compute_rate_factor(adaptive, 101), 0.25);
  EXPECT_DOUBLE_EQ(compute_rate_factor(PowerSettings(), 101), 1);
}

}  // namespace
}  // namespace airsum::control
