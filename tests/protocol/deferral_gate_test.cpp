#include <gtest/gtest.h>

#include "core/random.hpp"
#include "protocol/uplink/frame_planner.hpp"

namespace airsum::protocol {
namespace {

/// Has seen a mean level of 1. At 1 MS/s its time constant is half the payload: 50,000 ticks.
DeferralGate make_settled_gate() {
  DeferralGate gate;
  gate.begin_attempt(100'000, 1000, 1e6, 1);
  for (int frame = 0; frame < 200; ++frame) gate.add_level(1);
  return gate;
}

TEST(DeferralGate, DefersTheWorstFifthUnderRayleighFading) {
  DeferralGate gate = make_settled_gate();
  Random random(Seed(1));
  constexpr int kFrameCount = 20'000;
  double deferred_count = 0;
  for (Tick frame = 0; frame < kFrameCount; ++frame) {
    const double level = std::abs(random.draw_complex_normal());
    gate.add_level(level);
    deferred_count += gate.should_defer(100 * frame, level, 1) ? 1 : 0;
  }
  EXPECT_NEAR(deferred_count / kFrameCount, 1 - std::exp(-0.2), 0.01);
}

TEST(DeferralGate, EndsADeferralAfterABoundedTime) {
  DeferralGate gate = make_settled_gate();
  Tick start = 0;
  while (start < 1'000'000 && gate.should_defer(start, 0.1, 1)) start += 100;
  EXPECT_NEAR(start, 50'000 * std::log(0.2 / 0.01), 100);
  // A good frame restarts the time.
  EXPECT_FALSE(gate.should_defer(start + 100, 1, 1));
  EXPECT_TRUE(gate.should_defer(start + 200, 0.1, 1));
}

TEST(DeferralGate, DoesNotDeferTheLastFewSymbolsOrZeroGradients) {
  DeferralGate gate = make_settled_gate();
  EXPECT_FALSE(gate.should_defer(0, 0.3, 0.01));
  gate.add_level(INFINITY);
  EXPECT_FALSE(gate.should_defer(0, INFINITY, 1));
  EXPECT_FALSE(gate.should_defer(0, 1, 1));
}

TEST(DeferralGate, DefersTheFirstFrameOnlyInAKnownFade) {
  for (const double fade_depth : {1, 100}) {
    DeferralGate gate;
    gate.begin_attempt(100'000, 1000, 1e6, fade_depth);
    gate.add_level(0.1);
    EXPECT_EQ(gate.should_defer(0, 0.1, 1), fade_depth > 1);
  }
}

}  // namespace
}  // namespace airsum::protocol
