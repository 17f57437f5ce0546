#include "phy/sync/sync_detector.hpp"

#include <gtest/gtest.h>

#include "dsp/rotation.hpp"
#include "tests/support/memory_radio.hpp"
#include "tests/support/numerologies.hpp"
#include "tests/support/protocol_fixture.hpp"

namespace airsum::phy {
namespace {

TEST(SyncDetector, AcquiresCorrectPeriodAfterFalseAlarmAtAnyOffset) {
  const Numerology& numerology = kDefaultNumerology;
  constexpr Tick kPeriodTicks = kDefaultNumerology.get_fft_size();
  for (Tick false_alarm_lead_ticks = 6 * kPeriodTicks; false_alarm_lead_ticks <= 20 * kPeriodTicks;
       false_alarm_lead_ticks += kPeriodTicks / 2) {
    SCOPED_TRACE(false_alarm_lead_ticks);
    test::FaultInjectingTestbed testbed(test::ProtocolFixture::make_awgn_settings());
    const Tick burst_start = 100 * kPeriodTicks;
    Transceiver server(numerology, testbed.get_radio(0));
    server.begin_burst(burst_start - false_alarm_lead_ticks);
    server.append_repeated_symbol(get_pilot(numerology, kSyncPilot), 0, 4 * kPeriodTicks);
    server.end_burst();
    send_sync_burst(server, burst_start);

    SyncDetector detector(numerology, testbed.get_radio(1), 0, 0);
    detector.start_search(
        testbed.make_tick_converter()(0, 1, burst_start - false_alarm_lead_ticks));
    std::optional<SyncResult> result = detector.process_window();
    ASSERT_TRUE(detector.has_candidate_peak());
    for (int step = 0; step < 4 && !result; ++step) result = detector.process_window();
    ASSERT_TRUE(result);
    const ClockMapping clock_mapping = result.value_or(SyncResult()).clock_mapping;
    EXPECT_NEAR(clock_mapping.remote_tick,
                testbed.make_tick_converter()(1, 0, clock_mapping.local_tick),
                numerology.get_cp_length());
  }
}

TEST(SyncDetector, EstimatesTimeOffsetAndCfo) {
  constexpr double kCfo = 7e-4;
  constexpr Tick kDelayTicks = 1234;
  // A carrier this high makes the sampling frequency offset negligible.
  constexpr double kNormalizedCarrier = 1e9;
  for (const Numerology& numerology : test::kNumerologies) {
    SCOPED_TRACE(test::format_numerology(numerology));
    test::MemoryRadio radio(2 * get_sync_ticks(numerology));
    Transceiver server(numerology, radio);
    send_sync_burst(server, 0);
    std::ranges::rotate(radio.samples, radio.samples.end() - kDelayTicks);
    dsp::rotate_phase(radio.samples, 0, kCfo);

    SyncDetector detector(numerology, radio, kNormalizedCarrier, 1e-3);
    std::optional<SyncResult> result;
    for (int step = 0; step < 3 && !result; ++step) result = detector.process_window();
    ASSERT_TRUE(result);
    const ClockMapping clock_mapping = result.value_or(SyncResult()).clock_mapping;
    EXPECT_NEAR(clock_mapping.local_tick - clock_mapping.remote_tick, kDelayTicks, 1);
    EXPECT_NEAR(clock_mapping.cfo, kCfo, 1e-6);
  }
}

}  // namespace
}  // namespace airsum::phy
