#include "learning/optimizer.hpp"

#include <Eigen/Core>
#include <algorithm>

namespace airsum::learning {
namespace {

Eigen::Map<Eigen::ArrayXd> as_eigen_array(std::vector<double>& values) {
  return {values.data(), std::ssize(values)};
}

}  // namespace

Optimizer::Optimizer(const OptimizerSettings& settings, std::span<const float> model,
                     BatchNormLayout batch_norm)
    : settings_(settings),
      model_(model.begin(), model.end()),
      master_model_(model.begin(), model.end()),
      first_moment_(model.size() - batch_norm.size()),
      second_moment_(settings.name == OptimizerName::adam ? first_moment_.size() : 0) {}

void Optimizer::update_batch_norm_statistics(std::span<const float> changes) {
  // Use a cumulative average for the first rounds, to remove the bias of the initial values.
  const double weight = std::max(BatchNormLayout::kMomentum, 1 / static_cast<double>(step_count_)) /
                        BatchNormLayout::kScale;
  const std::span statistics = std::span(master_model_).last(changes.size());
  for (std::size_t mean = 0, variance = changes.size() / 2; variance < changes.size();
       ++mean, ++variance) {
    statistics[mean] += weight * changes[mean];
    statistics[variance] *= std::exp(std::clamp(weight * changes[variance], -10.0, 10.0));
  }
}

void Optimizer::step(std::span<const float> gradient, double rate) {
  const Eigen::Map<const Eigen::ArrayXf> gradient_f32(gradient.data(), std::ssize(first_moment_));
  const auto g = gradient_f32.cast<double>();
  Eigen::Map<Eigen::ArrayXd> parameters(master_model_.data(), gradient_f32.size());
  auto first = as_eigen_array(first_moment_);
  ++step_count_;
  if (settings_.name == OptimizerName::sgd) {
    first = settings_.momentum * first + g;
    parameters -= rate * first;
  } else {
    auto second = as_eigen_array(second_moment_);
    first = settings_.beta1 * first + (1 - settings_.beta1) * g;
    second = settings_.beta2 * second + (1 - settings_.beta2) * g.square();
    const double first_bias = 1 - std::pow(settings_.beta1, step_count_);
    const double second_bias = 1 - std::pow(settings_.beta2, step_count_);
    parameters -= rate / first_bias * first / ((second / second_bias).sqrt() + settings_.epsilon);
  }
  update_batch_norm_statistics(gradient.subspan(first_moment_.size()));
  Eigen::Map<Eigen::ArrayXf>(model_.data(), std::ssize(model_)) =
      as_eigen_array(master_model_).cast<float>();
}

void serialize(Archive& archive, Optimizer& optimizer) {
  const auto get_sizes = [&] {
    return std::array{optimizer.master_model_.size(), optimizer.first_moment_.size(),
                      optimizer.second_moment_.size()};
  };
  const auto expected_sizes = get_sizes();
  archive(optimizer.master_model_, optimizer.first_moment_, optimizer.second_moment_,
          optimizer.step_count_);
  archive.require(get_sizes() == expected_sizes,
                  "the stored model size differs from the task's parameter count");
  optimizer.model_.assign(optimizer.master_model_.begin(), optimizer.master_model_.end());
}

}  // namespace airsum::learning
