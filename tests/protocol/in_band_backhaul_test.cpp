#include <gtest/gtest.h>

#include "core/error.hpp"
#include "protocol/in_band/backhaul_client.hpp"
#include "protocol/in_band/backhaul_server.hpp"
#include "tests/support/property.hpp"
#include "tests/support/protocol_fixture.hpp"

namespace airsum::protocol {
namespace {

using namespace test;

constexpr int kDeviceCount = 3;
constexpr std::size_t kModelSize = 12'000;  // Two windows of blocks

/// Device k's gradient is the model that it has received, plus k.
class InBandBackhaul : public testing::Test {
 protected:
  InBandBackhaul() : settings_(make_free_clock_settings()), testbed_(settings_) {
    network_ = std::make_unique<runtime::InProcessNetwork>(
        ProtocolFixture::make_protocol_settings(settings_), testbed_.get_radios(),
        testbed_.make_tick_converter(),
        InBandConfig{{kDeviceCount, kModelSize, 7}, 1, {0, 0.1, 0.1}},
        [this](DeviceId device_id, int /*trial*/, int /*round*/, std::span<const float> model,
               Buffer<float>& gradient) {
          gradient.assign(model.begin(), model.end());
          received_models_.at(device_id.get_index()) = gradient;
          for (float& value : gradient) value += static_cast<float>(device_id.get_number());
        });
  }

  static config::Settings make_free_clock_settings() {
    config::Settings settings = ProtocolFixture::make_awgn_settings();
    settings.devices = kDeviceCount;
    settings.protocol.value_count = kModelSize;
    settings.channel.clock.source = emulator::ClockSource::free;
    return settings;
  }

  void broadcast_model() {
    model_ = make_gaussian_vector(kModelSize, ++round_);
    ASSERT_TRUE(network_->broadcast_model(1, round_, model_));
  }

  void expect_mean_of(const std::vector<int>& senders) {
    Buffer<float> mean;
    const RoundResult result = network_->aggregate_gradients(round_, mean);
    ASSERT_TRUE(result.is_usable);
    ASSERT_TRUE(std::ranges::equal(result.senders, senders, {}, &DeviceId::get_number));
    Buffer<float> expected_mean = model_;
    for (const int node_id : senders) {
      EXPECT_EQ(received_models_[node_id - 1], model_);
      for (float& value : expected_mean)
        value += static_cast<float>(node_id) / static_cast<float>(senders.size());
    }
    EXPECT_LT(compute_nmse_db(mean, expected_mean), -23);
  }

  void run_round(const std::vector<int>& senders) {
    broadcast_model();
    expect_mean_of(senders);
  }

  /// Zeroes the device's captures for whose sample count `should_drop` returns true.
  void drop_captures(int node_id, const std::function<bool(std::size_t)>& should_drop) {
    testbed_.get_radio(node_id).on_capture = [=](std::span<Sample> samples) {
      if (should_drop(samples.size())) std::ranges::fill(samples, Sample());
      return hw::Fault::none;
    };
  }

  config::Settings settings_;
  FaultInjectingTestbed testbed_;
  std::array<Buffer<float>, kDeviceCount> received_models_;
  std::unique_ptr<runtime::InProcessNetwork> network_;
  Buffer<float> model_;
  int round_ = 0;
};

TEST_F(InBandBackhaul, RetransmitsLostBlocks) {
  run_round({1, 2, 3});
  drop_captures(2, [count = 0](std::size_t sample_count) mutable {
    return sample_count > 6000 && ++count % 7 == 0;
  });
  run_round({1, 2, 3});
}

TEST_F(InBandBackhaul, ADeviceWithAStaleModelNeverContributes) {
  run_round({1, 2, 3});
  drop_captures(2, [](std::size_t sample_count) { return sample_count > 6000; });
  run_round({1, 3});
  drop_captures(2, [](std::size_t /*sample_count*/) { return false; });
  run_round({1, 2, 3});
}

TEST_F(InBandBackhaul, ADeviceJoinsLate) {
  drop_captures(3, [](std::size_t /*sample_count*/) { return true; });
  run_round({1, 2});
  drop_captures(3, [](std::size_t /*sample_count*/) { return false; });
  testbed_.get_radio(0).wait_until(testbed_.get_radio(0).get_time_ticks() + 5'000'000);
  run_round({1, 2, 3});
}

TEST_F(InBandBackhaul, ExcludesADeviceThatFailsAfterTheBroadcast) {
  broadcast_model();
  drop_captures(1, [](std::size_t /*sample_count*/) { return true; });
  expect_mean_of({2, 3});
}

TEST_F(InBandBackhaul, ResynchronizesAfterATimeOrFrequencyStep) {
  run_round({1, 2, 3});
  testbed_.get_radio(1).clock_lag_ticks = 3333;
  testbed_.get_radio(2).cfo_cycles_per_tick = 3e-4;
  run_round({1, 2, 3});
}

TEST(InBandBackhaulClient, RejectsAServerWithDifferentSettings) {
  config::Settings settings = ProtocolFixture::make_awgn_settings();
  settings.devices = 1;
  FaultInjectingTestbed testbed(settings);
  const ProtocolSettings protocol = ProtocolFixture::make_protocol_settings(settings);
  int burst_count = 0;
  testbed.get_radio(1).on_send = [&](Tick& /*start*/, std::vector<Sample>& /*burst*/) {
    ++burst_count;
  };
  InBandBackhaulClient client(protocol, {1, 10, 1}, DeviceId(1), testbed.get_radio(1), {});
  runtime::EventSimulator simulator(testbed.get_radio(0), protocol.lead_ticks);
  simulator.add_task({[&] { return client.get_next_event_tick(); }, [&] { client.run_step(); }});
  InBandBackhaulServer backhaul(protocol, {.cell = {1, 10, 2}}, simulator);
  EXPECT_THROW(backhaul.broadcast_model(1, 1, make_gaussian_vector(10, 1)), InputError);
  EXPECT_EQ(burst_count, 0);
}

AIRSUM_PROPERTY(Modem, BlockDecodesAtTheRecommendedMcsAndOnlyWithItsKey, ()) {
  config::Settings settings = ProtocolFixture::make_awgn_settings(generate_in_range(-4, 30));
  settings.seed = generate_in_range(0, 1000);
  settings.devices = 1;
  FaultInjectingTestbed testbed(settings);
  phy::Modem server(phy::kDefaultNumerology, testbed.get_radio(0), -5);
  phy::Modem device(phy::kDefaultNumerology, testbed.get_radio(1), -5);
  const auto packet = *rc::gen::arbitrary<phy::Packet>();
  server.send_control_packet(20'000, phy::kHeaderPilot, packet);
  const auto control_packet = device.receive_control_packet(20'000, phy::kHeaderPilot)
                                  .value_or(phy::Modem::ControlPacket{{1}, 0, 0});
  RC_ASSERT(control_packet.payload == packet);

  const std::vector<std::uint8_t> bytes(generate_in_range(1, phy::Modem::kBlockBytes),
                                        generate_in_range(0, 255));
  std::vector<std::uint8_t> received(bytes.size());
  const phy::McsIndex mcs = control_packet.mcs + 1;
  server.send_block(40'000, mcs, 5, bytes, false);
  RC_ASSERT(!device.receive_block(40'000, mcs, 6, received));
  RC_ASSERT(device.receive_block(40'000, mcs, 5, received));
  RC_ASSERT(received == bytes);
}

AIRSUM_PROPERTY(Frames, ValidHeadersRoundTrip, (std::uint32_t word, std::uint16_t half_word)) {
  const LeadCode lead{static_cast<std::uint8_t>(test::generate_in_range(0, 224))};
  const auto mcs = static_cast<phy::McsIndex>(test::generate_in_range(0, phy::kMaxMcs));
  for (const FrameHeader& header :
       {FrameHeader(StatusPoll{lead, word, half_word}), FrameHeader(ReportPoll{lead, {word, 3}}),
        FrameHeader(ModelFrameHeader{mcs, half_word, word}),
        FrameHeader(CommandFrameHeader{mcs, half_word}), FrameHeader(ShutdownFrame())}) {
    const std::optional<FrameHeader> unpacked = unpack_header(pack_header(header));
    RC_ASSERT(unpacked.has_value());
    RC_ASSERT(pack_header(unpacked.value_or(ShutdownFrame())) == pack_header(header));
  }
}

AIRSUM_PROPERTY(Frames, ResponseUnpacksOnlyIfItsFieldsAreInRange, (phy::Packet packet)) {
  const int state = test::generate_in_range(0, 3);
  const int mcs = test::generate_in_range(0, 15);
  packet[0] = static_cast<std::uint8_t>(state << 5 | (packet[0] & 16) | mcs);
  packet[1] %= 32;
  const bool is_valid =
      state < 3 && std::cmp_less_equal(mcs, phy::kMaxMcs) && packet[1] <= kMaxReportStatus;
  const auto status_response = unpack_response(packet, PollType::status);
  const auto report_response = unpack_response(packet, PollType::report);
  RC_ASSERT(status_response.has_value() == is_valid);
  RC_ASSERT(report_response.has_value() == is_valid);
  if (!status_response || !report_response) return;
  // Each type of response packs zeros in the fields of the other.
  phy::Packet status_packet = packet;
  status_packet[1] = 0;
  RC_ASSERT(pack_response(*status_response) == status_packet);
  phy::Packet report_packet = packet;
  report_packet[0] &= 16;
  report_packet[2] = report_packet[3] = 0;
  RC_ASSERT(pack_response(*report_response) == report_packet);
}

TEST(Frames, ResponsesMatchTheDocumentedByteLayout) {
  EXPECT_EQ(pack_response({BlockStatus{GradientState::ready, 3, 0x0102, 0x0A0B0C0D}, true}),
            (phy::Packet{0x33, 0, 0x02, 0x01, 0x0D, 0x0C, 0x0B, 0x0A}));
  EXPECT_EQ(pack_response({ReportStatus{10, 0x0102}}),
            (phy::Packet{0, 10, 0, 0, 0x02, 0x01, 0, 0}));
}

TEST(Frames, InvalidHeadersAreRejected) {
  for (const phy::Packet& packet : {phy::Packet{5}, phy::Packet{0, 225},
                                    phy::Packet{2, phy::kMaxMcs + 1}, phy::Packet{3, 0, 1, 0, 1}}) {
    EXPECT_FALSE(unpack_header(packet).has_value());
  }
}

}  // namespace
}  // namespace airsum::protocol
