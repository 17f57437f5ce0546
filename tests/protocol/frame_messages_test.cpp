#include <gtest/gtest.h>

#include "protocol/messages.hpp"

namespace airsum::protocol {
namespace {

template <class Message>
std::string encode_frame_message(Message message) {
  Archive writer;
  writer(message);
  return writer.release_bytes();
}

template <class Message>
Message decode_frame_message(std::string_view bytes) {
  Message message;
  // NOLINTNEXTLINE(misc-const-correctness): the call below modifies it.
  Archive reader(bytes);
  reader(message);
  reader.require_end();
  return message;
}

/// Expects that `message` is refused after `corrupt`, with an error that names `field`.
template <class Message>
void expect_field_refused(Message message, std::string_view field, const auto& corrupt) {
  corrupt(message);
  try {
    decode_frame_message<Message>(encode_frame_message(message));
    ADD_FAILURE() << field << " was accepted";
  } catch (const FormatError& error) {
    EXPECT_TRUE(std::string_view(error.what()).contains(field)) << field << ": " << error.what();
  }
}

FrameSetup make_example_setup() {
  return {{7, 2}, {{512, 64, 400}, 30, 2, 25, 70}, 1e-5, UplinkTiming{-3, 12.5}};
}

FrameCommand make_example_frame() {
  return {.id = {7, 2},
          .start = 1000,
          .min_next_start = 9000,
          .downlink = {1, 2, 3, 4},
          .uplink = {{5, 6}, {7, 8}, 9, 0},
          .target_rx_amplitude = 0.25,
          .pilot_amplitude = 0.5,
          .doppler_hz = 12,
          .timer = TimerRequest{11, {-20, 0.25}, 300, 400, 2, true, -6},
          .level_id = 10,
          .data = {{3, 2}, {40, 20}},
          .csi = UplinkCsi{800, {{{1, 2}, {3, 4}}, 1e-3}}};
}

TEST(FrameMessages, SetupRoundTrips) {
  const auto setup = decode_frame_message<FrameSetup>(encode_frame_message(make_example_setup()));
  const FrameFormat& format = setup.format;
  EXPECT_TRUE(setup.id == AttemptId(7, 2) && format.numerology == phy::Numerology(512, 64, 400));
  EXPECT_EQ(std::tuple(format.response_order, format.comb_spacing, format.delay_span_ticks,
                       format.guard_ticks, setup.noise_power),
            std::tuple(30, 2, 25, 70, 1e-5));
  const UplinkTiming timing = setup.timing.value_or(UplinkTiming());
  EXPECT_EQ(std::tuple(timing.advance_ticks, timing.residual_delay_ticks), std::tuple(-3, 12.5F));
}

TEST(FrameMessages, CommandRoundTrips) {
  const auto frame = decode_frame_message<FrameCommand>(encode_frame_message(make_example_frame()));
  EXPECT_TRUE(frame.id == AttemptId(7, 2) && frame.data == make_example_frame().data);
  EXPECT_EQ(std::tuple(frame.start, frame.min_next_start, frame.target_rx_amplitude,
                       frame.pilot_amplitude, frame.doppler_hz, frame.level_id),
            std::tuple(1000, 9000, 0.25F, 0.5F, 12.0F, 10));
  const auto [beacon_periods, pilot_periods, grant_periods, packet_count] = frame.downlink;
  EXPECT_EQ(std::tuple(beacon_periods, pilot_periods, grant_periods, packet_count),
            std::tuple(1, 2, 3, 4));
  // The data symbol count is derived from the ranges.
  EXPECT_EQ(frame.uplink.get_length(), 5 * 6 + 7 * 8 + 9 + 22 + 9);
  const TimerRequest timer = frame.timer.value_or(TimerRequest());
  EXPECT_TRUE(timer.window == control::SlotWindow(-20, 0.25));
  EXPECT_EQ(std::tuple(timer.id, timer.level_delay_ticks, timer.level_duration_ticks,
                       timer.search_step, timer.had_collision, timer.backoff_scale_db),
            std::tuple(11, 300, 400, 2, true, std::optional(-6.0)));
  const UplinkCsi csi = frame.csi.value_or(UplinkCsi());
  EXPECT_EQ(std::tuple(csi.tick, csi.response.variance), std::tuple(800, 1e-3));
  EXPECT_TRUE(csi.response.coefficients == (phy::ResponseCoefficients{{1, 2}, {3, 4}}));
}

TEST(FrameMessages, ReportKeepsItsFaultTick) {
  const AttemptReport report{{7, 2}, FailureCause::underflow, 9, false, -5};
  EXPECT_EQ(decode_frame_message<AttemptReport>(encode_frame_message(report)).fault_tick, -5);
}

TEST(FrameMessages, EveryTruncationIsRefused) {
  const std::string bytes = encode_frame_message(make_example_frame());
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decode_frame_message<FrameCommand>(bytes.substr(0, size)), FormatError) << size;
}

TEST(FrameMessages, InvalidSetupsAreRefusedByName) {
  const FrameSetup setup = make_example_setup();
  expect_field_refused(setup, "response_order", [](auto& m) { m.format.response_order = 0; });
  expect_field_refused(setup, "response_order", [](auto& m) { m.format.response_order = 161; });
  expect_field_refused(setup, "comb_spacing", [](auto& m) { m.format.comb_spacing = 0; });
  expect_field_refused(setup, "guard_ticks", [](auto& m) { m.format.guard_ticks = -1; });
  expect_field_refused(setup, "noise_power", [](auto& m) { m.noise_power = NAN; });
  expect_field_refused(setup, "residual_delay", [](auto& m) { m.timing = UplinkTiming{0, NAN}; });

  std::string bytes = encode_frame_message(setup);
  bytes[5] = 1;  // The low byte of the FFT size follows the attempt id
  EXPECT_THROW(decode_frame_message<FrameSetup>(bytes), FormatError);
}

TEST(FrameMessages, InvalidCommandsAreRefusedByName) {
  const FrameCommand frame = make_example_frame();
  expect_field_refused(frame, "start", [](auto& m) { m.start = INT64_MAX; });
  expect_field_refused(frame, "data_symbol_count", [](auto& m) { m.data = {{0, 1025}}; });
  expect_field_refused(frame, "data_symbol_count",
                       [](auto& m) { m.data = {{0, UINT32_MAX}, {0, 2}}; });
  expect_field_refused(frame, "grant_packet_count",
                       [](auto& m) { m.downlink.grant_packet_count = 65; });
  expect_field_refused(frame, "repetition_count", [](auto& m) { m.uplink.pilots = {1, 0}; });
  expect_field_refused(frame, "target_rx_amplitude", [](auto& m) { m.target_rx_amplitude = 0; });
  expect_field_refused(frame, "pilot_amplitude", [](auto& m) { m.pilot_amplitude = 1.5; });
  expect_field_refused(frame, "doppler_hz", [](auto& m) { m.doppler_hz = NAN; });
  expect_field_refused(frame, "step_db", [](auto& m) { m.timer.emplace().window.step_db = 0; });
  expect_field_refused(frame, "variance", [](auto& m) { m.csi = UplinkCsi{0, {{1}, 0}}; });
  expect_field_refused(frame, "coefficients",
                       [](auto& m) { m.csi = UplinkCsi{0, {{Sample(INFINITY, 0)}, 1}}; });
}

}  // namespace
}  // namespace airsum::protocol
