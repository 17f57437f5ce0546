#include "hw/virtual_usrp/shared_channel_memory.hpp"

#include <gtest/gtest.h>

#include "hw/virtual_usrp/shared_config_codec.hpp"
#include "tests/support/channel_fixture.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

EmulatorConfig make_config_with_arrays() {
  EmulatorConfig config;
  config.node_count = 3;
  config.settings = test::make_ideal_channel();
  config.settings.sample_rate = 1e6;
  config.settings.geometry = {2, 3, 7, 2, emulator::SharedArray<double>({7, 3})};
  config.settings.trace =
      emulator::make_channel_trace(test::make_tone(0.01, 4000), 2, {0, 1e-6}, 1e-3);
  config.settings.interference = {emulator::InterferenceKind::recording, 100, 1,
                                  emulator::SharedArray(test::make_tone(0.3, 1001))};
  return config;
}

TEST(SharedChannelMemory, AttachedConfigRendersTheSameSamples) {
  const SharedChannelMemory owner(make_config_with_arrays(), "");
  const EmulatorConfig attached_config = SharedChannelMemory(owner.get_address()).get_config();
  const std::vector sent = test::make_tone(0.1, 5000);
  EXPECT_TRUE(test::ChannelFixture(attached_config.settings).send(1, 0, sent) ==
              test::ChannelFixture(owner.get_config().settings).send(1, 0, sent));
}

TEST(SharedChannelMemory, TruncatedConfigIsRejected) {
  const EmulatorConfig config = make_config_with_arrays();
  std::vector<std::byte> memory(encode_config(config, nullptr));
  encode_config(config, memory.data());
  EXPECT_TRUE(decode_config(memory, nullptr));
  for (const std::size_t size : {0UZ, 100UZ, memory.size() / 2, memory.size() - 1})
    EXPECT_FALSE(decode_config(std::span(memory).first(size), nullptr));
}

TEST(SharedChannelMemory, NodeClockFollowsTheDriftOfItsOscillator) {
  EmulatorConfig config;
  config.settings.clock = {.source = emulator::ClockSource::free, .warmup_ppm = 2, .warmup_s = 1e4};
  emulator::ChannelEmulator channel(config.settings, 2, config.testbed_seed, config.trial_seed);
  constexpr double kDayS = 86'400;
  const double local_s = channel.get_front_end(1).get_clock().to_local_tick(kDayS * 10e6) / 10e6;
  EXPECT_LT(std::chrono::abs(config.get_node_clock(1).to_host_time(local_s) -
                             config.clock.to_host_time(kDayS)),
            std::chrono::microseconds(1));
}

}  // namespace
}  // namespace airsum::hw::virtual_usrp
