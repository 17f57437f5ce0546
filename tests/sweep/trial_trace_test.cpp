#include "sweep/trial_trace.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace airsum::sweep {
namespace {

TEST(TrialTrace, KeepsSeriesAlignedWithRoundsThroughSerialization) {
  TrialTrace original;
  records::RoundRecord record;
  original.add_round(record);
  record.energy_j = 2;
  record.nmse_db = -30;
  record.scheduler = {.latency_s = 3, .power_w = 4, .device_power_w = 5};
  original.add_round(record);
  original.add_round({});

  Archive writer;
  writer(original);
  const std::string bytes = writer.release_bytes();
  TrialTrace trace;
  Archive reader(bytes);
  reader(trace);

  EXPECT_EQ(trace.energy_j, (std::vector<float>{0, 2, 0}));
  ASSERT_EQ(trace.nmse_db.size(), 3);
  EXPECT_TRUE(std::isnan(trace.nmse_db[0]));
  EXPECT_EQ(trace.nmse_db[1], -30);
  ASSERT_EQ(trace.latency_s.size(), 2);
  EXPECT_TRUE(std::isnan(trace.latency_s[0]));
  EXPECT_EQ(trace.latency_s[1], 3);
  EXPECT_EQ(trace.power_w.at(1), 4);
  EXPECT_EQ(trace.device_power_w.at(1), 5);
}

}  // namespace
}  // namespace airsum::sweep
