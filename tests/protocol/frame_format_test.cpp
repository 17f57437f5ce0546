#include "protocol/csi/frame_format.hpp"

#include <gtest/gtest.h>

#include "tests/support/signals.hpp"

namespace airsum::protocol {
namespace {

TEST(FrameFormat, KeepsTheNumerologyAndSharesOnePilotSymbolOnAShortChannel) {
  const FrameFormat format = select_frame_format({}, 8, 3, 2);
  EXPECT_TRUE(format.numerology == phy::kDefaultNumerology);
  EXPECT_EQ(format.delay_span_ticks, 0);
  EXPECT_EQ(format.count_pilot_symbols(8), 1);
}

TEST(FrameFormat, CoversAndResolvesEverySupportedSpan) {
  for (int span_ticks = 0; span_ticks <= kMaxDelaySpanTicks; ++span_ticks) {
    SCOPED_TRACE(span_ticks);
    const FrameFormat format = select_frame_format({}, 8, 3, span_ticks);
    const phy::Numerology& numerology = format.numerology;
    EXPECT_GE(numerology.get_cp_length(), span_ticks + phy::kCleanPrefixTicks);
    EXPECT_LE(4 * numerology.get_cp_length(), numerology.get_fft_size());
    EXPECT_EQ(256 * numerology.get_active_subcarrier_count(), 200 * numerology.get_fft_size());
    if (format.delay_span_ticks == 0) continue;
    // The last path is the farthest from the centre of the polynomials.
    const UplinkTiming timing = compute_uplink_timing(format, 0, 0);
    const phy::Spectrum response = test::make_path_response(
        numerology, 1, static_cast<float>(span_ticks) - timing.residual_delay_ticks);
    const phy::Spectrum fit = phy::evaluate_polynomials(
        numerology,
        phy::fit_comb_pilot(numerology, response, 1, 0, format.response_order).coefficients);
    EXPECT_LT(test::compute_nmse_db(as_interleaved_floats(fit), as_interleaved_floats(response)),
              -35);
  }
}

TEST(FrameFormat, FollowsAnExplicitFftSizeAndPrefix) {
  EXPECT_TRUE(
      select_frame_format({.frame_fft_size = 512, .frame_cp_length = 40}, 8, 3, 90).numerology ==
      phy::Numerology(512, 40, 400));
  EXPECT_TRUE(select_frame_format({.frame_fft_size = 256}, 8, 3, 90).numerology ==
              phy::Numerology(256, 64, 200));
}

TEST(FrameFormat, IsExceededOnlyByOverOnePercentOfThePower) {
  const auto is_exceeded = [](double echo_db, double delay_ticks) {
    phy::Spectrum response = test::make_path_response(
        phy::kDefaultNumerology, static_cast<float>(db_to_amplitude(echo_db)), delay_ticks);
    for (Sample& value : response) value += 1;
    return exceeds_cyclic_prefix({}, phy::DelayProfile(phy::kDefaultNumerology, response));
  };
  EXPECT_TRUE(is_exceeded(-17, 50));
  EXPECT_FALSE(is_exceeded(-23, 50));
  EXPECT_FALSE(is_exceeded(-3, 20));
}

TEST(FrameSchedule, PlacesEachPartAfterThePreviousOne) {
  const FrameSchedule schedule(phy::kDefaultNumerology,
                               {.numerology = {512, 64, 400}, .guard_ticks = 50}, 1000,
                               {2, 1, 3, 2}, {{2, 1}, {1, 3}, 2, 10});
  EXPECT_EQ(schedule.get_grant_start(), 1000 + 64 + 2 * 512);
  EXPECT_EQ(schedule.get_packet_start(0), 2088 + 32 + 256);
  EXPECT_EQ(schedule.get_downlink_end(), 2376 + 2 * (32 + 3 * 256));
  EXPECT_EQ(schedule.get_symbol_start(0), 3976 + 50);
  EXPECT_EQ(schedule.get_end(), 4026 + (2 + 3 + 2 + 10 + 2) * 576 + 50);
}

}  // namespace
}  // namespace airsum::protocol
