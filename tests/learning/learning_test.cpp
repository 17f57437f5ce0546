#include <algorithm>
#include <numeric>

#include "learning/classifier.hpp"
#include "learning/optimizer.hpp"
#include "learning/regression.hpp"
#include "tests/support/property.hpp"
#include "tests/support/signals.hpp"

namespace airsum::learning {
namespace {

using namespace test;

std::vector<std::uint8_t> make_ten_class_labels(int count) {
  std::vector<std::uint8_t> labels(count);
  for (int i = 0; i < count; ++i) labels[i] = i % 10;
  return labels;
}

AIRSUM_PROPERTY(Partition, GivesEachSampleToOneDeviceAndEachDeviceASample, (std::uint64_t seed)) {
  const int device_count = generate_in_range(1, 70);
  const int sample_count = generate_in_range(device_count, 500);
  const auto parts = partition_samples(static_cast<PartitionKind>(generate_in_range(0, 2)),
                                       make_ten_class_labels(sample_count), device_count,
                                       std::pow(10, generate_in_range(-3, 3)), Seed(seed));
  std::vector<std::uint32_t> assigned;
  for (const auto& part : parts) {
    RC_ASSERT(!part.empty());
    assigned.insert(assigned.end(), part.begin(), part.end());
  }
  std::vector<std::uint32_t> all(sample_count);
  std::ranges::iota(all, 0);
  std::ranges::sort(assigned);
  RC_ASSERT(assigned == all);
}

TEST(Partition, EvenAndSkewedHaveExpectedSizes) {
  const auto even =
      partition_samples(PartitionKind::even, make_ten_class_labels(1000), 4, 1, Seed(1));
  const auto skewed =
      partition_samples(PartitionKind::skewed, make_ten_class_labels(1000), 4, 1, Seed(1));
  for (std::size_t k = 0; k < 4; ++k) {
    EXPECT_EQ(even[k].size(), 250);
    EXPECT_EQ(skewed[k].size(), 100 * (k + 1));
  }
}

TEST(Partition, DirichletProportionsHaveExpectedVariance) {
  constexpr int kDrawCount = 60;
  double sum = 0;
  for (int seed = 0; seed < kDrawCount; ++seed) {
    for (const auto& part : partition_samples(PartitionKind::dirichlet,
                                              make_ten_class_labels(10'000), 8, 0.5, Seed(seed))) {
      std::array<double, 10> proportions{};
      for (const std::uint32_t sample : part) proportions[sample % 10] += 1e-3;
      for (const double proportion : proportions) sum += std::pow(proportion - 1 / 8.0, 2);
    }
  }
  EXPECT_NEAR(sum / (kDrawCount * 80), (1 / 8.0) * (7 / 8.0) / (8 * 0.5 + 1), 0.002);
}

/// The gradient of a large batch must match finite differences of the loss. `task` must evaluate on
/// its training data.
void expect_gradient_of_loss(const Task& task, double tolerance) {
  Buffer<float> model = make_gaussian_vector(task.size(), 1);
  Buffer<float> gradient(task.size());
  task.compute_gradient(DeviceId(1), model, 300'000, Seed(2), gradient);
  Buffer<float> finite_differences(task.size());
  for (std::size_t i = 0; i < task.size(); ++i) {
    Buffer<float> perturbed = model;
    perturbed[i] = model[i] + 0.01F;
    const double above = task.evaluate(perturbed, {}).loss;
    perturbed[i] = model[i] - 0.01F;
    finite_differences[i] = static_cast<float>((above - task.evaluate(perturbed, {}).loss) / 0.02);
  }
  EXPECT_LT(compute_nmse_db(gradient, finite_differences), tolerance);
}

TEST(Regression, GradientMatchesFiniteDifferences) {
  TaskSettings settings;
  settings.samples = 200;
  expect_gradient_of_loss(*make_regression(settings, 1, Seed(1)), -38);
}

TEST(Regression, HasThePapersSmoothnessAndOptimum) {
  const auto task = make_regression({}, 40, Seed(1));
  EXPECT_NEAR(1 / task->get_default_learning_rate(), 1690, 0.02 * 1690);
  Buffer<float> true_weights(10);
  std::ranges::iota(true_weights, 1);
  const Evaluation evaluation = task->evaluate(true_weights, {});
  EXPECT_NEAR(evaluation.loss, 0.1 * 0.1 + 5e-6 * 385, 3e-4);
  EXPECT_LT(evaluation.gap.value_or(1), 2e-5);
}

TEST(Softmax, GradientMatchesFiniteDifferences) {
  DatasetSplit images{{5}, Buffer<std::uint8_t>(30), {0, 1, 2, 2, 1, 2}};
  Random random{Seed(3)};
  for (auto& pixel : images.pixels) pixel = random.draw_index(256);
  TaskSettings settings;
  settings.name = TaskName::softmax;
  const auto task = make_classifier({images, images}, settings, 1, Seed(1));
  ASSERT_EQ(task->size(), 18);
  expect_gradient_of_loss(*task, -35);

  Buffer<float> always_class_2(18, 0);
  EXPECT_NEAR(task->evaluate(always_class_2, {}).loss, std::log(3), 1e-6);
  always_class_2.back() = 1;
  EXPECT_EQ(task->evaluate(always_class_2, {}).accuracy, 0.5);
}

TEST(Optimizer, MomentumSumsAGeometricSeries) {
  OptimizerSettings settings;
  settings.momentum = 0.5;
  Optimizer optimizer(settings, std::array{0.0F});
  for (int step = 0; step < 3; ++step) optimizer.step(std::array{2.0F}, 0.1);
  EXPECT_FLOAT_EQ(optimizer.get_model()[0], -0.2 * (1 + 1.5 + 1.75));
}

TEST(Optimizer, AdamMatchesHandComputedSteps) {
  Optimizer optimizer({OptimizerName::adam, 0.1, 0, 0.9, 0.99, 1e-12}, std::array{0.0F, 0.0F});
  optimizer.step(std::array{3.0F, -1e-4F}, 0.1);
  EXPECT_FLOAT_EQ(optimizer.get_model()[0], -0.1);
  EXPECT_FLOAT_EQ(optimizer.get_model()[1], 0.1);
  optimizer.step(std::array{-1.0F, 0.0F}, 0.1);
  const double mean = (0.09 * 3 - 0.1) / 0.19;
  const double square = (0.0099 * 9 + 0.01) / 0.0199;
  EXPECT_FLOAT_EQ(optimizer.get_model()[0], -0.1 - 0.1 * mean / std::sqrt(square));
}

TEST(Optimizer, BatchNormStatisticsTrackBatchesAndBypassOptimizer) {
  Optimizer optimizer({OptimizerName::adam}, std::array{0.0F, 0.0F, 1.0F}, {1});
  for (int step = 0; step < 200; ++step) {
    const auto scale = static_cast<float>(BatchNormLayout::kScale);
    optimizer.step(std::array{0.0F, scale * (3 - optimizer.get_model()[1]),
                              scale * std::log(0.25F / optimizer.get_model()[2])},
                   1);
  }
  EXPECT_EQ(optimizer.get_model()[0], 0);
  EXPECT_NEAR(optimizer.get_model()[1], 3, 1e-5);
  EXPECT_NEAR(optimizer.get_model()[2], 0.25, 1e-5);
  optimizer.step(std::array{0.0F, 0.0F, -1e3F}, 1);
  EXPECT_GT(optimizer.get_model()[2], 0);
}

}  // namespace
}  // namespace airsum::learning
