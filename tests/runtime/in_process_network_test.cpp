#include "runtime/in_process_network.hpp"

#include <gtest/gtest.h>

#include "runtime/device_loop.hpp"
#include "tests/support/protocol_fixture.hpp"

namespace airsum::runtime {
namespace {

constexpr int kNetworkDeviceCount = 3;
constexpr std::size_t kNetworkModelSize = 1000;

config::Settings make_network_settings() {
  config::Settings settings = test::ProtocolFixture::make_awgn_settings();
  settings.devices = kNetworkDeviceCount;
  settings.protocol.value_count = kNetworkModelSize;
  return settings;
}

/// The parameter selects the in-band backhaul. Device k's gradient is k times the model.
class SimulatedNetworkTest : public testing::TestWithParam<bool> {
 protected:
  SimulatedNetworkTest()
      : testbed_(make_network_settings()),
        network_(test::ProtocolFixture::make_protocol_settings(make_network_settings()),
                 testbed_.get_radios(), testbed_.make_tick_converter(), make_in_band_config(),
                 [this](DeviceId device_id, int /*trial*/, int /*round*/,
                        std::span<const float> model, Buffer<float>& gradient) {
                   gradient.assign(model.begin(), model.end());
                   scale_values(gradient, static_cast<float>(device_id.get_number()));
                   if (device_id == non_finite_device_) gradient.back() = NAN;
                 }) {}

  static std::optional<protocol::InBandConfig> make_in_band_config() {
    if (!GetParam()) return std::nullopt;
    return protocol::InBandConfig{{kNetworkDeviceCount, kNetworkModelSize}, 1, {0, 0.1, 0.1}};
  }

  Buffer<float> model_ = test::make_gaussian_vector(kNetworkModelSize, 1);
  std::optional<DeviceId> non_finite_device_;
  test::FaultInjectingTestbed testbed_;
  InProcessNetwork network_;
};

TEST(OutOfBandNetwork, ReturnsTheSpareBufferOfEachDevice) {
  test::ProtocolFixture fixture(make_network_settings());
  ASSERT_TRUE(fixture.run_round().is_usable);
  ASSERT_TRUE(fixture.run_round().is_usable);
  for (const DeviceId device_id : make_device_ids(kNetworkDeviceCount)) {
    Buffer<float> buffer;
    fixture.get_network().reclaim_buffer(device_id, buffer);
    EXPECT_GE(buffer.capacity(), kNetworkModelSize);
  }
}

TEST_P(SimulatedNetworkTest, AveragesTheGradientsOfTheBroadcastModel) {
  ASSERT_TRUE(network_.broadcast_model(1, 1, model_));
  EXPECT_TRUE(network_.find_non_finite_devices().empty());
  EXPECT_EQ(network_.get_broadcast_ticks() > 0, GetParam());
  Buffer<float> mean;
  ASSERT_TRUE(network_.aggregate_gradients(1, mean).is_usable);
  Buffer<float> expected_mean = model_;
  scale_values(expected_mean, 2);
  EXPECT_LT(test::compute_nmse_db(mean, expected_mean), -20);
  const auto tx_stats = network_.get_tx_stats();
  ASSERT_EQ(std::ssize(tx_stats), kNetworkDeviceCount);
  for (const auto& [device_id, stats] : tx_stats) EXPECT_GT(stats.payload_energy, 0);
}

TEST_P(SimulatedNetworkTest, ReportsANonFiniteGradientForItsRoundOnly) {
  non_finite_device_ = DeviceId(2);
  ASSERT_TRUE(network_.broadcast_model(1, 1, model_));
  EXPECT_EQ(network_.find_non_finite_devices(), std::vector{DeviceId(2)});
  non_finite_device_.reset();
  ASSERT_TRUE(network_.broadcast_model(1, 2, model_));
  EXPECT_TRUE(network_.find_non_finite_devices().empty());
}

INSTANTIATE_TEST_SUITE_P(BothBackhauls, SimulatedNetworkTest, testing::Bool());

// Idle devices do not access their radios, so simulated radios are sufficient.
TEST(ThreadedNetwork, JoinsIdleDeviceThreadsOnDestruction) {
  test::FaultInjectingTestbed testbed(make_network_settings());
  std::vector rows = test::make_gaussian_rows(kNetworkDeviceCount, kNetworkModelSize, 1);
  InProcessNetwork network(test::ProtocolFixture::make_protocol_settings(make_network_settings()),
                           testbed.get_radios(), {}, std::nullopt, test::make_row_callback(rows));
  EXPECT_TRUE(network.broadcast_model(1, 1, {}));
}

/// Throws before it accesses the emulator, which the server's thread is using.
class ThrowingRadio final : public hw::RadioDecorator {
 public:
  using RadioDecorator::RadioDecorator;

  hw::FaultEvent capture_ports(Tick /*start*/, hw::PortBuffers /*ports*/) override {
    throw std::domain_error("capture failed");
  }
};

TEST(ThreadedNetwork, RethrowsTheExceptionOfADeviceThread) {
  config::Settings settings = make_network_settings();
  settings.devices = 1;
  test::FaultInjectingTestbed testbed(settings);
  ThrowingRadio device_radio(testbed.get_radio(1));
  const std::array<hw::Radio*, 2> radios{&testbed.get_radio(0), &device_radio};
  std::vector rows = test::make_gaussian_rows(1, kNetworkModelSize, 1);
  InProcessNetwork network(test::ProtocolFixture::make_protocol_settings(settings), radios, {},
                           std::nullopt, test::make_row_callback(rows));
  ASSERT_TRUE(network.broadcast_model(1, 1, {}));
  Buffer<float> mean;
  EXPECT_THROW(network.aggregate_gradients(1, mean), std::domain_error);
}

class CountingEndpoint final : public protocol::DeviceEndpoint {
 public:
  static constexpr int kShutdownStepCount = 5;

  void run_step() override { ++step_count; }
  [[nodiscard]] bool is_shut_down() const override { return step_count == kShutdownStepCount; }

  int step_count = 0;
};

TEST(DeviceLoop, EndsOnAStopRequestOrAShutdown) {
  CountingEndpoint endpoint;
  run_device_loop(endpoint, false, [&] { return endpoint.step_count == 2; });
  EXPECT_EQ(endpoint.step_count, 2);
  run_device_loop(endpoint, false, [&] { return endpoint.step_count == 100; });
  EXPECT_EQ(endpoint.step_count, CountingEndpoint::kShutdownStepCount);
}

}  // namespace
}  // namespace airsum::runtime
