#include "distributed/device_round_recorder.hpp"

#include <gtest/gtest.h>

namespace airsum::distributed {
namespace {

TEST(DeviceRoundRecorder, EmitsEachRoundOnceWithItsLatestStatistics) {
  std::vector<DeviceRoundRecord> records;
  DeviceRoundRecorder recorder(
      DeviceId(2),
      [](DeviceId /*device_id*/, int /*trial*/, int /*round*/, std::span<const float> model,
         Buffer<float>& gradient) { gradient.assign(model.begin(), model.end()); },
      [&](const DeviceRoundRecord& record) { records.push_back(record); });
  Buffer<float> gradient;
  EXPECT_TRUE(recorder.compute_gradient({1, 7, {3, 4}}, gradient));
  recorder.set_tx_stats({.payload_energy = 1});
  recorder.set_tx_stats({.payload_energy = 2});
  EXPECT_TRUE(records.empty());

  EXPECT_FALSE(recorder.compute_gradient({1, 8, {INFINITY, 0}}, gradient));
  recorder.flush_record();
  recorder.flush_record();
  ASSERT_EQ(records.size(), 2U);
  EXPECT_EQ(records[0].device_id, DeviceId(2));
  EXPECT_EQ(records[0].round, 7);
  EXPECT_EQ(records[0].gradient_norm, 5);
  EXPECT_EQ(records[0].tx_stats.payload_energy, 2);
  EXPECT_EQ(records[1].round, 8);
  EXPECT_EQ(records[1].tx_stats.payload_energy, 0);
}

}  // namespace
}  // namespace airsum::distributed
