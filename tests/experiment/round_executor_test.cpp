#include "experiment/round_executor.hpp"

#include <gtest/gtest.h>

namespace airsum::experiment {
namespace {

/// Returns a fixed estimate and report.
class StubLink final : public Link {
 public:
  bool broadcast_model(int /*round*/, std::span<const float> /*model*/) override { return true; }
  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override {
    return non_finite_devices;
  }
  LinkReport aggregate_gradients(int /*round*/, Buffer<float>& mean) override {
    ++aggregation_count;
    mean = {3, 4};
    return report;
  }

  std::vector<DeviceId> non_finite_devices;
  LinkReport report;
  int aggregation_count = 0;
};

class RoundExecutorTest : public testing::Test {
 protected:
  /// Runs a round in which the metrics observe `gradients`, unless there are none.
  records::RoundRecord run_round(const std::vector<Buffer<float>>& gradients) {
    EXPECT_TRUE(executor_.prepare_round(1, {}));
    if (!gradients.empty()) metrics_.record_gradients(make_row_views(gradients));
    return executor_.execute_round(1, 0.5, mean_);
  }

  StubLink link_;
  RoundMetrics metrics_{{}, {}};
  RoundExecutor executor_{link_, metrics_, {0.5, 1.5}};
  Buffer<float> mean_;
};

TEST_F(RoundExecutorTest, GroundTruthChangesTheRecordButNotTheUpdate) {
  link_.report.senders = make_device_ids(2);
  // The exact mean is (3, 0), so the estimate (3, 4) has an NMSE of 16 / 9.
  const records::RoundRecord observed = run_round({{2, 0}, {4, 0}});
  EXPECT_NEAR(observed.nmse_db.value_or(0), 10 * std::log10(16.0 / 9), 1e-9);
  EXPECT_EQ(observed.devices.at(1).gradient_norm, 4);
  EXPECT_EQ(mean_, (Buffer<float>{3, 4}));

  const records::RoundRecord unobserved = run_round({});
  EXPECT_FALSE(unobserved.nmse_db);
  EXPECT_FALSE(unobserved.devices.at(1).gradient_norm);
  EXPECT_EQ(unobserved.learning_rate, observed.learning_rate);
  EXPECT_EQ(mean_, (Buffer<float>{3, 4}));
}

TEST_F(RoundExecutorTest, OnlyADeviceReportMakesARoundDiverge) {
  EXPECT_EQ(run_round({{NAN, 0}, {4, 0}}).status, records::RoundStatus::applied);

  link_.non_finite_devices = {DeviceId(2)};
  const records::RoundRecord record = run_round({{2, 0}, {4, 0}});
  EXPECT_EQ(record.status, records::RoundStatus::diverged);
  EXPECT_EQ(record.non_finite_devices, link_.non_finite_devices);
  EXPECT_FALSE(record.learning_rate);
  EXPECT_EQ(link_.aggregation_count, 1);
}

TEST_F(RoundExecutorTest, AnUnusableReportDropsTheRound) {
  link_.report.is_usable = false;
  const records::RoundRecord record = run_round({{2, 0}, {4, 0}});
  EXPECT_EQ(record.status, records::RoundStatus::dropped);
  EXPECT_FALSE(record.learning_rate);
  EXPECT_FALSE(record.nmse_db);
}

TEST_F(RoundExecutorTest, WeightsAreRenormalisedOverTheSenders) {
  link_.report.senders = {DeviceId(1)};
  run_round({});
  EXPECT_EQ(mean_, (Buffer<float>{6, 8}));  // The only sender has the weight 0.5
}

}  // namespace
}  // namespace airsum::experiment
