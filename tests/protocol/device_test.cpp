#include "protocol/device.hpp"

#include <gtest/gtest.h>

#include "tests/support/protocol_fixture.hpp"

namespace airsum::protocol {
namespace {

/// One device, whose commands come from the test instead of a server.
class ScriptedDeviceTest : public testing::Test, public DeviceBackhaul {
 public:
  std::optional<Command> receive_command() override {
    return std::exchange(command_, std::nullopt);
  }
  void send_report(const AttemptReport& report) override { reports_.push_back(report); }

 protected:
  static constexpr AttemptId kAttemptId{1, 0};

  /// Runs an attempt up to the point at which the device waits for the frame setup.
  void SetUp() override {
    Buffer<float> gradient = test::make_gaussian_vector(protocol_settings_.value_count, 1);
    device_.set_gradient(kAttemptId.round, gradient);
    const SoundingSchedule schedule{20'000, 50'000, {1, 2}, {1, 1}};
    const phy::Numerology& numerology = protocol_settings_.numerology;
    phy::Transceiver server(numerology, testbed_.get_radio(0));
    server.begin_burst(schedule.beacon_start);
    server.append_repeated_symbol(phy::get_pilot(numerology, 0),
                                  phy::SoundingFormat::get_guard_ticks(numerology),
                                  schedule.beacon.get_chip_ticks(numerology));
    server.end_burst();
    deliver_command(StartAttemptCommand{kAttemptId, schedule, 0});
    device_.run_step();
    ASSERT_TRUE(reports_.empty());
  }

  void deliver_command(const Command& command) {
    command_ = command;
    device_.run_step();
  }

  static FrameSetup make_setup() { return {kAttemptId, {}, 1e-6, UplinkTiming()}; }

  static FrameCommand make_pilot_frame() {
    FrameCommand command;
    command.id = kAttemptId;
    command.start = command.min_next_start = 200'000;
    command.uplink.pilots = {1, 1};
    command.target_rx_amplitude = 0.01F;
    return command;
  }

  void expect_refusal(const Command& command) {
    ASSERT_TRUE(reports_.empty());
    const int send_count = testbed_.get_radio(1).send_count;
    deliver_command(command);
    ASSERT_EQ(reports_.size(), 1U);
    EXPECT_EQ(reports_.front().cause, FailureCause::command_decode_failed);
    EXPECT_EQ(testbed_.get_radio(1).send_count, send_count);
  }

  config::Settings settings_ = test::ProtocolFixture::make_awgn_settings();
  ProtocolSettings protocol_settings_ = test::ProtocolFixture::make_protocol_settings(settings_);
  test::FaultInjectingTestbed testbed_{settings_};
  Device device_{protocol_settings_, DeviceId(1), testbed_.get_radio(1), *this};
  std::optional<Command> command_;
  std::vector<AttemptReport> reports_;
};

TEST_F(ScriptedDeviceTest, SendsACommandedFrame) {
  std::vector<std::size_t> burst_sizes;
  testbed_.get_radio(1).on_send = [&](Tick& /*start*/, std::vector<Sample>& burst) {
    burst_sizes.push_back(burst.size());
  };
  deliver_command(make_setup());
  deliver_command(make_pilot_frame());
  EXPECT_TRUE(reports_.empty());
  EXPECT_EQ(burst_sizes, std::vector{256UZ + 32});
}

TEST_F(ScriptedDeviceTest, RejectsATimingAdvanceAboveTheFftSize) {
  FrameSetup setup = make_setup();
  setup.timing = UplinkTiming{protocol_settings_.numerology.get_fft_size() + 1};
  expect_refusal(setup);
}

TEST_F(ScriptedDeviceTest, RejectsASetupForReciprocity) {
  FrameSetup setup = make_setup();
  setup.timing.reset();
  expect_refusal(setup);
}

TEST_F(ScriptedDeviceTest, RejectsAFrameBeforeTheSetup) { expect_refusal(make_pilot_frame()); }

TEST_F(ScriptedDeviceTest, RejectsSymbolsOutsideThePayload) {
  deliver_command(make_setup());
  FrameCommand command = make_pilot_frame();
  command.data = {{149, 2}};  // 30,000 values are 150 symbols
  expect_refusal(command);
}

TEST_F(ScriptedDeviceTest, RejectsCsiOfAnotherOrder) {
  deliver_command(make_setup());
  FrameCommand command = make_pilot_frame();
  command.csi = UplinkCsi{100'000, {phy::ResponseCoefficients(2, 1), 1e-3}};
  expect_refusal(command);
}

TEST_F(ScriptedDeviceTest, IgnoresCommandsOfAnotherAttempt) {
  deliver_command(EndAttemptCommand{{kAttemptId.round, 1}});
  EXPECT_TRUE(reports_.empty());
  deliver_command(EndAttemptCommand{kAttemptId});
  ASSERT_EQ(reports_.size(), 1U);
  EXPECT_EQ(reports_.front().cause, FailureCause::none);
}

}  // namespace
}  // namespace airsum::protocol
