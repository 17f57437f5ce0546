#include "distributed/messages.hpp"

#include <gtest/gtest.h>

#include "core/binary_archive.hpp"
#include "protocol/link_adaptation.hpp"

namespace airsum::distributed {
namespace {

protocol::FrameSetup make_frame_setup() {
  return {{7, 2}, {{512, 64, 400}, 8, 4, 20, 40}, 1e-5, protocol::UplinkTiming{3, 0.25F}};
}

protocol::FrameCommand make_frame_command() {
  protocol::FrameCommand command;
  command.id = {7, 2};
  command.start = 123'456;
  command.min_next_start = 130'000;
  command.downlink = {1, 1, 2, 1};
  command.uplink = {{1, 2}, {1, 1}, 1, 12};
  command.target_rx_amplitude = 0.01F;
  command.timer.emplace().window = control::SlotWindow::make_coarse();
  command.data = {{3, 2}, {40, 10}};
  command.csi = protocol::UplinkCsi{100'000, {{Sample(0.1F, 0.2F)}, 1e-6}};
  return command;
}

std::vector<std::string> make_encoded_server_messages() {
  const protocol::StartAttemptCommand start_command{
      {7, 2}, protocol::plan_sounding(0, 1000, 5, 8), 4};
  return {encode_message(JoinReject{"no", false}),
          encode_message(ModelMessage{{1, 7, {1, 2, 3}}, 9}),
          encode_message(protocol::Command(start_command)),
          encode_message(protocol::Command(make_frame_setup())),
          encode_message(protocol::Command(make_frame_command()))};
}

TEST(BackhaulMessages, MatchTheDocumentedByteLayout) {
  using namespace std::string_literals;
  EXPECT_EQ(encode_message(protocol::Command(protocol::EndAttemptCommand{{0x0102, 3}})),
            "ASUM\3\0\4\2\2\1\0\0\3"s);
  EXPECT_EQ(encode_message(GradientReady{5, true, {1}}),
            "ASUM\3\0\1\5\0\0\0\0\0\0\0\1\1\0\0\0\0\0\0\0\0\0\x80\x3f"s);
}

TEST(BackhaulMessages, RoundTripThroughEncoding) {
  for (const std::string& bytes : make_encoded_server_messages())
    EXPECT_EQ(encode_message(decode_server_message(bytes)), bytes);
  const JoinRequest request{DeviceId(3), {{{"seed", "1"}, {"link", "\"uhd\""}}, 7850, 100, 2.45e9}};
  const JoinRequest copy = std::get<JoinRequest>(decode_client_message(encode_message(request)));
  EXPECT_EQ(copy.parameters.settings, request.parameters.settings);
  EXPECT_EQ(copy.parameters.frequency_hz, 2.45e9);
}

TEST(BackhaulMessages, AreRejectedIfTruncatedOrPadded) {
  for (const std::string& bytes : make_encoded_server_messages()) {
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_THROW(decode_server_message(bytes.substr(0, size)), FormatError);
    }
    EXPECT_THROW(decode_server_message(bytes + " "), FormatError);
  }
}

TEST(BackhaulMessages, WithACorruptedByteAreRejectedOrRoundTrip) {
  for (const std::string& bytes : make_encoded_server_messages()) {
    for (std::size_t index = 0; index < bytes.size(); ++index) {
      std::string corrupted = bytes;
      corrupted[index] = static_cast<char>(Seed(1).generate_u64(index));
      std::string reencoded = corrupted;
      try {
        reencoded = encode_message(decode_server_message(corrupted));
      } catch (const FormatError& error) {
        EXPECT_STRNE(error.what(), "");
      }
      EXPECT_EQ(reencoded, corrupted);
    }
  }
}

TEST(BackhaulMessages, AreRejectedIfAFrameFieldIsOutOfRange) {
  const auto expect_rejection = [](const protocol::Command& command) {
    EXPECT_THROW(decode_server_message(encode_message(command)), FormatError);
  };
  protocol::FrameCommand command = make_frame_command();
  command.data.back().count = 1 << 30;
  expect_rejection(command);
  command = make_frame_command();
  command.uplink.pilots.repetition_count = 0;
  expect_rejection(command);
  command = make_frame_command();
  command.csi = protocol::UplinkCsi();
  expect_rejection(command);
  protocol::FrameSetup setup = make_frame_setup();
  setup.format.comb_spacing = 0;
  expect_rejection(setup);
}

}  // namespace
}  // namespace airsum::distributed
