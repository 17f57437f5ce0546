#include "protocol/lead_time.hpp"

#include <gtest/gtest.h>

#include "core/random.hpp"

namespace airsum::protocol {
namespace {

constexpr Tick kMinLeadTicks = 2000;
constexpr Tick kTicksPerSecond = 1'000'000;

/// Runs attempts at 1 MS/s on a host with a given latency.
class LeadTimeTest : public testing::Test {
 protected:
  /// Returns the number of late attempts in the round, which has up to four.
  int run_round(Tick latency_ticks) {
    int late_count = 0;
    while (late_count < 4 && run_attempt(latency_ticks, late_count)) ++late_count;
    return late_count;
  }

  /// Returns whether the attempt was late.
  bool run_attempt(Tick latency_ticks, int late_count) {
    const Tick lead_ticks = controller.get_lead_ticks(late_count);
    const bool is_late = kMinLeadTicks + latency_ticks > lead_ticks;
    now_ticks += 20'000 + 6 * lead_ticks + latency_ticks;
    controller.add_measurement(now_ticks, lead_ticks, kMinLeadTicks + latency_ticks, is_late);
    return is_late;
  }

  void run_for(Tick duration_ticks, Tick latency_ticks) {
    for (const Tick end = now_ticks + duration_ticks; now_ticks < end;) run_round(latency_ticks);
  }

  LeadTimeController controller{
      {.sample_rate = 1e6, .lead_ticks = kMinLeadTicks, .is_lead_adaptive = true}};
  Tick now_ticks = 0;
};

TEST_F(LeadTimeTest, CoversTheTailOfAnExponentialLatency) {
  Random random(Seed(1));
  constexpr int kRoundCount = 20'000;
  int late_count = 0;
  double mean_lead_ticks = 0;
  for (int round = 0; round < kRoundCount; ++round) {
    late_count += run_round(std::llround(-500 * std::log(1 - random.draw_uniform()))) > 0 ? 1 : 0;
    mean_lead_ticks += static_cast<double>(controller.get_lead_ticks(0)) / kRoundCount;
  }
  // 1.5 times the 95th percentile is exceeded with a probability of 20^-1.5 = 1.1%.
  EXPECT_LT(late_count, 0.03 * kRoundCount);
  EXPECT_NEAR(mean_lead_ticks, kMinLeadTicks + 1.5 * 500 * std::log(20), 300);
}

TEST_F(LeadTimeTest, IgnoresTenStallsInARow) {
  run_for(5 * kTicksPerSecond, 400);
  const Tick initial_lead_ticks = controller.get_lead_ticks(0);
  for (int stall = 0; stall < 10; ++stall) EXPECT_TRUE(run_attempt(300'000, stall % 4));
  EXPECT_EQ(controller.get_lead_ticks(0), initial_lead_ticks);
}

TEST_F(LeadTimeTest, FollowsASlowerHostAndRecovers) {
  run_for(5 * kTicksPerSecond, 400);
  const Tick initial_lead_ticks = controller.get_lead_ticks(0);
  for (int round = 0; round < 40; ++round) EXPECT_LT(run_round(60'000), 4) << round;
  EXPECT_EQ(run_round(60'000), 0);
  for (int round = 0; round < 40; ++round) run_round(400);
  EXPECT_EQ(controller.get_lead_ticks(0), initial_lead_ticks);
}

TEST_F(LeadTimeTest, RecoversFromModerateLoadInThreeSeconds) {
  run_for(5 * kTicksPerSecond, 400);
  const Tick initial_lead_ticks = controller.get_lead_ticks(0);
  for (int round = 0; round < 20; ++round) run_round(5000);
  EXPECT_GT(controller.get_lead_ticks(0), 7000);
  run_for(3 * kTicksPerSecond, 400);
  EXPECT_EQ(controller.get_lead_ticks(0), initial_lead_ticks);
}

TEST(LeadTime, DoublesForARetryUnlessItIsFixed) {
  const LeadTimeController adaptive({.lead_ticks = 1000, .is_lead_adaptive = true});
  EXPECT_EQ(adaptive.get_lead_ticks(2), 4 * adaptive.get_lead_ticks(0));
  LeadTimeController fixed({.lead_ticks = 1000});
  fixed.add_measurement(0, 1000, 5000, true);
  EXPECT_EQ(fixed.get_lead_ticks(2), 1000);
}

}  // namespace
}  // namespace airsum::protocol
