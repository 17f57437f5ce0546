#include "learning/classifier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/module.hpp"
#include "core/threading/parallel.hpp"
#include "core/units.hpp"
#include "core/vectors.hpp"
#include "io/files.hpp"
#include "learning/cifar.hpp"
#include "learning/idx.hpp"
#include "learning/network.hpp"
#include "learning/table/encoder.hpp"

namespace airsum::learning {
namespace {

Partition partition_labels(std::span<const std::uint8_t> labels, const TaskSettings& settings,
                           int device_count, Seed seed) {
  return partition_samples(settings.get_partition_kind(), labels, device_count,
                           settings.dirichlet_alpha, seed.derive_seed("partition"));
}

std::unique_ptr<NeuralNetwork> make_network(const TaskSettings& settings, const DatasetSplit& data,
                                            std::size_t class_count) {
  if (settings.name == TaskName::softmax)
    return make_softmax(data.get_feature_count(), class_count);
  constexpr const char* kModule = "drivers/airsum-torch.so";
  if (!has_module(kModule)) {
    throw InputError(
        "task.name = cnn, resnet18 or torchscript requires libtorch, and airsum was built without "
        "it. Install libtorch-dev and rebuild");
  }
  if (settings.name == TaskName::torchscript && !settings.model) {
    throw InputError(
        R"(task.name = "torchscript" requires the path of a TorchScript file in task.model)");
  }
  return create_from_module<NeuralNetwork>(
      kModule, "airsum_open_network",
      NetworkSettings{settings.name, data.shape, static_cast<std::int64_t>(class_count),
                      settings.dropout.value_or(settings.name == TaskName::resnet18 ? 0.1 : 0),
                      settings.model.value_or(""), settings.processor});
}

DataSet load_data(const TaskSettings& settings, int device_count, Seed seed,
                  std::optional<int> node_id) {
  const std::filesystem::path path = settings.get_data_path();
  if (std::error_code ignored_error; is_regular_file(path, ignored_error)) {
    return split_table(read_table(path, settings.table, LabelType::category),
                       seed.derive_seed("split"));
  }
  const auto select_samples = [&](bool is_training,
                                  std::span<const std::uint8_t> labels) -> Selection {
    if (!node_id || (*node_id == 0 && !is_training)) return std::nullopt;
    if (*node_id == 0 || !is_training) return std::vector<std::uint32_t>();
    return partition_labels(labels, settings, device_count, seed)
        .at(DeviceId(*node_id).get_index());
  };
  DataSet data =
      (is_cifar_directory(path) ? read_cifar_directory : read_idx_directory)(path, select_samples);
  ChecksumMap& checksums = data.info.checksums;
  checksums[kLabelChecksum] = compute_crc32(data.test.labels, compute_crc32(data.train.labels));
  if (data.train.pixel_checksum) checksums[kTrainingImageChecksum] = *data.train.pixel_checksum;
  if (data.test.pixel_checksum) checksums[kTestImageChecksum] = *data.test.pixel_checksum;
  return data;
}

class Classifier final : public Task {
 public:
  Classifier(DataSet data, const TaskSettings& settings, int device_count, Seed seed)
      : Task(std::move(data.info)),
        train_(std::move(data.train)),
        test_(std::move(data.test)),
        feature_count_(train_.get_feature_count()),
        class_count_(1 + std::max(std::ranges::max(train_.labels), std::ranges::max(test_.labels))),
        weight_decay_(static_cast<float>(
            settings.weight_decay.value_or(settings.name == TaskName::resnet18 ? 1e-3 : 0))),
        default_rate_(settings.name == TaskName::resnet18 ? 0.005 : 0.1),
        seed_(seed.derive_seed("model")),
        partition_(partition_labels(train_.labels, settings, device_count, seed)),
        network_(make_network(settings, train_, class_count_)) {
    if (settings.get_batch_size() * feature_count_ > 250'000'000)
      throw InputError(
          fmt::format("task.batch={} times {} features per sample must be at most 250 million",
                      settings.get_batch_size(), feature_count_));
  }

  [[nodiscard]] std::size_t size() const override { return network_->size(); }
  [[nodiscard]] BatchNormLayout get_batch_norm_layout() const override {
    return network_->get_batch_norm_layout();
  }
  [[nodiscard]] std::size_t get_sample_count(DeviceId device_id) const override {
    return partition_[device_id.get_index()].size();
  }
  [[nodiscard]] double get_default_learning_rate() const override { return default_rate_; }
  [[nodiscard]] Buffer<float> make_initial_model() const override {
    return network_->make_initial_model(seed_);
  }

  void compute_gradient(DeviceId device_id, std::span<const float> model, std::size_t batch_size,
                        Seed seed, std::span<float> out) const override {
    Buffer<float> inputs(batch_size * feature_count_);
    Buffer<std::uint8_t> labels(batch_size);
    Random random(seed);
    const std::vector<std::uint32_t>& samples = partition_[device_id.get_index()];
    for (std::size_t i = 0; i < batch_size; ++i) {
      const std::uint32_t sample = samples[random.draw_index(samples.size())];
      train_.copy_sample(sample, std::span(inputs).subspan(i * feature_count_, feature_count_));
      labels[i] = train_.labels[sample];
    }
    network_->compute_gradient(model, inputs, labels, seed.derive_seed("dropout"), out);
    if (weight_decay_ > 0)
      add_scaled(out.first(size() - get_batch_norm_layout().size()), model, weight_decay_);
  }

  [[nodiscard]] Evaluation evaluate(std::span<const float> model,
                                    const StopRequest& stop) const override {
    return evaluate_samples(model, test_.labels.size(), std::identity(), stop);
  }

  [[nodiscard]] double estimate_accuracy(std::span<const float> model, std::size_t count,
                                         Seed seed) const override {
    const auto draw_index = [&](std::size_t n) {
      return seed.generate_u64(n) % test_.labels.size();
    };
    return evaluate_samples(model, count, draw_index, {}).accuracy.value_or(0);
  }

 private:
  /// `get_sample_index` maps [0, count) to indices in the test set.
  [[nodiscard]] Evaluation evaluate_samples(
      std::span<const float> model, std::size_t count,
      const std::function<std::size_t(std::size_t)>& get_sample_index,
      const StopRequest& stop) const {
    constexpr std::size_t kChunkSamples = 50;
    std::vector<double> losses(ceil_div(count, kChunkSamples));
    std::vector<double> correct_counts(losses.size());
    parallel_for_chunks(count, kChunkSamples, size(), [&](std::size_t first, std::size_t length) {
      stop.throw_if_expired(StopRequest::kEvaluationGraceS);
      Buffer<float> inputs(length * feature_count_);
      Buffer<float> scores(length * class_count_);
      for (std::size_t i = 0; i < length; ++i)
        test_.copy_sample(get_sample_index(first + i),
                          std::span(inputs).subspan(i * feature_count_, feature_count_));
      network_->compute_scores(model, inputs, scores);
      for (std::size_t i = 0; i < length; ++i) {
        const std::span sample_scores = std::span(scores).subspan(i * class_count_, class_count_);
        const std::uint8_t label = test_.labels[get_sample_index(first + i)];
        losses[first / kChunkSamples] += log_sum_exp(sample_scores) - sample_scores[label];
        if (std::ranges::max_element(sample_scores) - sample_scores.begin() == label)
          ++correct_counts[first / kChunkSamples];
      }
    });
    const auto compute_mean = [&](const std::vector<double>& sums) {
      return std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(count);
    };
    return {compute_mean(losses), std::nullopt, compute_mean(correct_counts)};
  }

  DatasetSplit train_;
  DatasetSplit test_;
  std::size_t feature_count_;
  std::size_t class_count_;
  float weight_decay_;
  double default_rate_;
  Seed seed_;
  Partition partition_;
  std::unique_ptr<NeuralNetwork> network_;
};

}  // namespace

std::unique_ptr<Task> make_classifier(DataSet data, const TaskSettings& settings, int device_count,
                                      Seed seed) {
  return std::make_unique<Classifier>(std::move(data), settings, device_count, seed);
}

std::unique_ptr<Task> load_classifier(const TaskSettings& settings, int device_count, Seed seed,
                                      std::optional<int> node_id) {
  DataSet data = load_data(settings, device_count, seed, node_id);
  if (settings.name == TaskName::torchscript && settings.model) {
    data.info.checksums[kScriptChecksum] =
        compute_crc32(io::read_file(*settings.model, 16UZ << 30));
  }
  return make_classifier(std::move(data), settings, device_count, seed);
}

}  // namespace airsum::learning
