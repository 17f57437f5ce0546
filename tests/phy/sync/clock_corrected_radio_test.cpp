#include "phy/sync/clock_corrected_radio.hpp"

#include <gtest/gtest.h>

#include "tests/support/memory_radio.hpp"

namespace airsum::phy {
namespace {

TEST(ClockCorrectedRadio, ReportsFaultsOnRemoteClock) {
  test::MemoryRadio radio(1000);
  radio.fault = {hw::Fault::overflow, 130};
  ClockCorrectedRadio corrected_radio(radio, 245);
  std::array<Sample, 64> samples;
  for (const double phase_cycles : {0.0, 0.25}) {  // Without and with resampling
    corrected_radio.clock_mapping = {
        .remote_tick = 5000, .local_tick = 100, .phase_cycles = phase_cycles};
    const hw::FaultEvent expected{hw::Fault::overflow, 5030};
    EXPECT_EQ(corrected_radio.capture(5000, samples), expected);
    EXPECT_EQ(corrected_radio.finish_bursts(), expected);
  }
}

}  // namespace
}  // namespace airsum::phy
