#include <gtest/gtest.h>

#include "hw/virtual_usrp/shared_channel_memory.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

// The value of each sample is its tick, so the reader can verify its position.
TEST(SharedSampleRing, SecondMappingReadsEachSampleAtItsTickAcrossWraparound) {
  EmulatorConfig config;
  config.settings.sample_rate = 1e5;
  const SharedChannelMemory owner_memory(config, "");
  const SharedChannelMemory attached_memory(owner_memory.get_address());
  const SharedSampleRing writer = owner_memory.get_ring(1);
  Random random(Seed(1));
  std::vector<bool> is_transmitted;
  while (is_transmitted.size() < 1'500'000) {
    is_transmitted.resize(is_transmitted.size() +
                          (random.draw_index(4) == 0 ? random.draw_index(500) : 0));
    const std::size_t count = 1 + random.draw_index(random.draw_index(2) == 0 ? 40 : 3000);
    const emulator::SplitComplexSpan split_samples = writer.reserve_packet(count);
    for (std::size_t i = 0; i < count; ++i)
      split_samples.re[i] = static_cast<float>(is_transmitted.size() + i);
    writer.publish_packet(std::ssize(is_transmitted), count, {});
    is_transmitted.resize(is_transmitted.size() + count, true);

    const Tick start = std::max<Tick>(
        std::ssize(is_transmitted) - random.draw_index(writer.get_history_ticks()), 0);
    const Tick end = std::min(start + 2000, std::ssize(is_transmitted));
    std::vector<SharedSampleRing::SampleSegment> segments;
    attached_memory.get_ring(1).list_segments(start, end, segments);
    std::ptrdiff_t match_count = 0;
    for (const auto& [burst, band] : segments) {
      for (Tick t = std::max(start, burst.start); t < std::min(end, burst.get_end_tick()); ++t) {
        match_count += burst.samples.re[t - burst.start] == static_cast<float>(t) ? 1 : -1'000'000;
      }
    }
    ASSERT_EQ(match_count,
              std::count(is_transmitted.begin() + start, is_transmitted.begin() + end, true));
  }
}

}  // namespace
}  // namespace airsum::hw::virtual_usrp
