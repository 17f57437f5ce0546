#include "learning/regression.hpp"

#include <fmt/core.h>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <ranges>
#include "core/error.hpp"
#include "core/units.hpp"
#include "learning/batch_sum.hpp"
#include "learning/table/encoder.hpp"

namespace airsum::learning {
namespace {

constexpr double kRidge = 5e-6;
constexpr double kLabelNoise = 0.1;

/// One sample per column, grouped by device.
struct Samples {
  Eigen::MatrixXd inputs;
  Eigen::VectorXd labels;
  std::vector<Eigen::Index> device_offsets{0};
};

class Regression final : public Task {
 public:
  Regression(const Samples& data, DataInfo data_info)
      : Task(std::move(data_info)),
        size_(data.inputs.rows()),
        width_(ceil_div(size_ + 1, kSimdWidth) * kSimdWidth),
        device_offsets_(data.device_offsets),
        rows_(data.labels.size() * width_, 0) {
    const auto count = static_cast<double>(data.labels.size());
    hessian_ = 2 / count * data.inputs * data.inputs.transpose();
    hessian_.diagonal().array() += 2 * kRidge;
    optimum_ = hessian_.ldlt().solve(2 / count * data.inputs * data.labels);
    const Eigen::VectorXd residuals = data.inputs.transpose() * optimum_ - data.labels;
    min_loss_ = residuals.squaredNorm() / count + kRidge * optimum_.squaredNorm();
    const Eigen::VectorXd eigenvalues = hessian_.selfadjointView<Eigen::Lower>().eigenvalues();
    curvature_ = {eigenvalues.maxCoeff(), eigenvalues.minCoeff()};

    Eigen::Map<Eigen::MatrixXf> rows(rows_.data(), width_, residuals.size());
    rows.topRows(size_) = data.inputs.cast<float>();
    rows.row(size_) = residuals.cast<float>();
  }

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] std::size_t get_sample_count(DeviceId device_id) const override {
    return device_offsets_[device_id.get_index() + 1] - device_offsets_[device_id.get_index()];
  }
  [[nodiscard]] double get_default_learning_rate() const override {
    return 1 / curvature_.smoothness;
  }
  [[nodiscard]] std::optional<control::Curvature> get_curvature() const override {
    return curvature_;
  }

  void compute_gradient(DeviceId device_id, std::span<const float> model, std::size_t batch_size,
                        Seed seed, std::span<float> out) const override {
    static thread_local Buffer<float> scratch;
    scratch.assign(2 * width_, 0);
    float* point = scratch.data();
    float* sum = point + width_;
    for (std::size_t i = 0; i < size_; ++i) point[i] = static_cast<float>(model[i] - optimum_[i]);
    point[size_] = 1;
    add_batch(&rows_[device_offsets_[device_id.get_index()] * width_], get_sample_count(device_id),
              width_ / kSimdWidth, batch_size, seed, point, sum);
    const float weight = 2.0F / static_cast<float>(batch_size);
    for (std::size_t i = 0; i < size_; ++i) out[i] = weight * sum[i] + float{2 * kRidge} * model[i];
  }

  void compute_full_gradient(std::span<const float> model, Buffer<float>& out) const override {
    out.resize(size_);
    Eigen::Map<Eigen::VectorXf>(out.data(), size_) =
        (hessian_ * compute_deviation(model)).cast<float>();
  }

  [[nodiscard]] Evaluation evaluate(std::span<const float> model,
                                    const StopRequest& /*stop*/) const override {
    const Eigen::VectorXd deviation = compute_deviation(model);
    const double gap = deviation.dot(hessian_ * deviation) / 2;
    return {min_loss_ + gap, gap, std::nullopt};
  }

 private:
  [[nodiscard]] Eigen::VectorXd compute_deviation(std::span<const float> model) const {
    return Eigen::Map<const Eigen::VectorXf>(model.data(), std::ssize(model)).cast<double>() -
           optimum_;
  }

  std::size_t size_;
  std::size_t width_;
  std::vector<Eigen::Index> device_offsets_;
  /// Each sample's inputs and its residual at the optimum. Working relative to the optimum avoids
  /// single-precision cancellation as the model converges.
  Buffer<float> rows_;
  Eigen::MatrixXd hessian_;
  Eigen::VectorXd optimum_;
  double min_loss_;
  control::Curvature curvature_{};
};

}  // namespace

std::unique_ptr<Task> make_regression(const TaskSettings& settings, int device_count, Seed seed) {
  if (settings.get_partition_kind() == PartitionKind::dirichlet) {
    throw InputError(
        R"(task.partition = "dirichlet" requires class labels, which the regression does not have; use "even" or "skewed")");
  }
  Table table;
  std::vector<std::uint32_t> all_rows;
  std::optional<TableEncoder> encoder;
  if (settings.data) {
    table = read_table(*settings.data, settings.table, LabelType::number);
    all_rows.assign_range(std::views::iota(0U, static_cast<std::uint32_t>(table.get_row_count())));
    encoder.emplace(table, all_rows);
  }
  const Eigen::Index count = encoder ? std::ssize(all_rows) : settings.samples;
  const auto size =
      static_cast<Eigen::Index>(encoder ? encoder->get_feature_count() + 1 : settings.features);
  if (count * size > 200'000'000 || size > 2001) {
    throw InputError(
        fmt::format("the regression has {} samples and {} parameters; it supports at most 2,000 "
                    "features, and task.samples times task.features must be at most 200 million",
                    count, size));
  }
  const Buffer<float> encoded = encoder ? encoder->encode_rows(all_rows) : Buffer<float>();
  Samples data{Eigen::MatrixXd::Ones(size, count), Eigen::VectorXd(count)};
  const Eigen::VectorXd true_weights =
      Eigen::VectorXd::LinSpaced(size, 1, static_cast<double>(size));
  Random random(seed.derive_seed("samples"));
  Eigen::Index next = 0;
  for (const auto& part :
       partition_samples(settings.get_partition_kind(), std::vector<std::uint8_t>(count),
                         device_count, 0, seed.derive_seed("partition"))) {
    for (const std::uint32_t row : part) {
      auto inputs = data.inputs.col(next);
      if (settings.data) {
        std::copy_n(&encoded[row * (size - 1)], size - 1, inputs.begin());
      } else {
        for (double& x : inputs)
          x = static_cast<float>(static_cast<double>(data.device_offsets.size()) *
                                 random.draw_normal());
      }
      data.labels[next++] = settings.data
                                ? table.label.values[row]
                                : true_weights.dot(inputs) + kLabelNoise * random.draw_normal();
    }
    data.device_offsets.push_back(next);
  }
  return std::make_unique<Regression>(data, encoder ? encoder->describe_data() : DataInfo());
}

}  // namespace airsum::learning
