#include <gtest/gtest.h>

#include "config/toml.hpp"
#include "experiment/experiment_config.hpp"
#include "experiment/task_loader.hpp"

namespace airsum::experiment {
namespace {

constexpr std::size_t kValueCount = 400;

/// Every entry of device k's gradient is k, except that device 2 returns NaN if `has_nan` is true.
class ConstantGradientTask final : public learning::Task {
 public:
  explicit ConstantGradientTask(bool has_nan) : Task({}), has_nan_(has_nan) {}

  [[nodiscard]] std::size_t size() const override { return kValueCount; }
  [[nodiscard]] std::size_t get_sample_count(DeviceId /*device_id*/) const override { return 1; }
  [[nodiscard]] double get_default_learning_rate() const override { return 0.5; }

  void compute_gradient(DeviceId device_id, std::span<const float> /*model*/,
                        std::size_t /*batch_size*/, Seed /*seed*/,
                        std::span<float> gradient) const override {
    const bool is_nan = has_nan_ && device_id == DeviceId(2);
    std::ranges::fill(gradient, is_nan ? NAN : static_cast<float>(device_id.get_number()));
  }

  [[nodiscard]] learning::Evaluation evaluate(std::span<const float> /*model*/,
                                              const StopRequest& /*stop*/) const override {
    return {1, std::nullopt, std::nullopt};
  }

 private:
  bool has_nan_;
};

/// The parameter is the setting that selects the link.
class AnalogLinkTest : public testing::TestWithParam<const char*> {
 protected:
  records::TrialResult train_one_round(bool has_nan) {
    const ConstantGradientTask task(has_nan);
    resolve_task_settings(settings_, task);
    return run_training_trial(make_training_config(settings_, task, 1), task,
                              {{}, [&](const records::RoundRecord& record) {
                                 record_ = record;
                                 return true;
                               }});
  }

  config::Settings settings_ = config::load_resolved_settings(
      {}, std::vector<std::string>{GetParam(), "devices=3", "rounds=1", "channel.fading=none",
                                   "channel.snr_db=30"});
  records::RoundRecord record_;
};

TEST_P(AnalogLinkTest, AppliesTheMeanAndRecordsTheExactNorms) {
  const records::TrialResult result = train_one_round(false);
  ASSERT_EQ(result.status, records::TrialStatus::finished) << result.reason;
  // One step of rate 0.5 from a zero model, along the mean of 1, 2 and 3.
  for (const float parameter : result.output_vector) ASSERT_NEAR(parameter, -1, 0.2);
  ASSERT_EQ(record_.devices.size(), 3U);
  EXPECT_EQ(record_.devices[2].gradient_norm, 3 * std::sqrt(kValueCount));
  EXPECT_EQ(record_.energy_j.has_value(), !settings_.is_error_free());
}

TEST_P(AnalogLinkTest, ANonFiniteGradientIsReportedAndNotTransmitted) {
  const records::TrialResult result = train_one_round(true);
  EXPECT_EQ(result.status, records::TrialStatus::diverged) << result.reason;
  EXPECT_EQ(record_.non_finite_devices, std::vector{DeviceId(2)});
  EXPECT_FALSE(record_.energy_j);
  EXPECT_EQ(result.output_vector, Buffer<float>(kValueCount, 0));
}

TEST_P(AnalogLinkTest, AveragesNewRowsInEachRound) {
  ArrayAggregator aggregator(make_aggregator_config(settings_, kValueCount), {});
  std::vector<Buffer<float>> rows(3);
  Buffer<float> mean;
  for (int round = 1; round <= 3; ++round) {
    const auto expected = static_cast<float>(round);
    for (Buffer<float>& row : rows) row.assign(kValueCount, expected);
    const records::RoundRecord record = aggregator.run_round(rows, mean);
    ASSERT_EQ(record.status, records::RoundStatus::applied);
    EXPECT_EQ(record.round, round);
    for (const float value : mean) ASSERT_NEAR(value, expected, 0.15 * expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Links, AnalogLinkTest,
                         testing::Values("power.scheme=ideal", "link=model", "link=loopback",
                                         "downlink=air"));

}  // namespace
}  // namespace airsum::experiment
