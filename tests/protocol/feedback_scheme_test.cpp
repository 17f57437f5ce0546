#include <gtest/gtest.h>

#include "protocol/feedback/scheme.hpp"
#include "protocol/uplink/frame_planner.hpp"
#include "tests/support/protocol_fixture.hpp"

namespace airsum::protocol {
namespace {

using test::ProtocolFixture;

struct FeedbackCase {
  control::Scheme power_scheme;
  const char* timer_scheme;
  const FeedbackScheme* expected_scheme;
  int expected_symbol_count;  ///< Of a timer of 4 devices
  int expected_grant_count;
};

TEST(FramePlan, RepeatsTheReferenceSymbolsIfBurstsAreFrequent) {
  const config::Settings settings = ProtocolFixture::make_awgn_settings();
  const ProtocolSettings protocol_settings = ProtocolFixture::make_protocol_settings(settings);
  const auto count_references = [&](double burst_rate) {
    return plan_frame(protocol_settings, select_feedback_scheme(protocol_settings), {},
                      {4, 10'000, 0, 0, 100, 0, false, burst_rate})
        .uplink.reference_count;
  };
  EXPECT_EQ(count_references(0.01), 1);
  EXPECT_EQ(count_references(0.2), 2);
}

TEST(FeedbackScheme, FollowsThePowerRuleAndCompletesARound) {
  for (const FeedbackCase& test_case : std::to_array<FeedbackCase>({
           {control::Scheme::cda_f, "slots", &kSlotFeedback, 1, 1},
           {control::Scheme::cda_f, "backoff", &kBackoffFeedback, 1, 1},
           {control::Scheme::cda_plus, "backoff", &kHistogramFeedback, 2, 1},
           {control::Scheme::sci, "backoff", &kMetricFeedback, 4, 4},
       })) {
    auto settings = ProtocolFixture::make_awgn_settings();
    settings.power.scheme = test_case.power_scheme;
    settings.timer_scheme = test_case.timer_scheme;
    EXPECT_EQ(&select_feedback_scheme(ProtocolFixture::make_protocol_settings(settings)),
              test_case.expected_scheme);

    const FramePlan plan =
        plan_frame(ProtocolFixture::make_protocol_settings(settings), *test_case.expected_scheme,
                   {}, {4, 10'000, 0, 0, 100, 0, false});
    EXPECT_EQ(plan.uplink.timer.symbol_count, test_case.expected_symbol_count);
    EXPECT_EQ(plan.downlink.grant_packet_count, test_case.expected_grant_count);

    const RoundResult result = ProtocolFixture(settings).run_round();
    EXPECT_TRUE(result.is_usable && result.failures.empty() && result.frame_failures.empty());
  }
}

}  // namespace
}  // namespace airsum::protocol
