#pragma once

// Clang requires this include before the other headers of libtorch 1.13.
#include <ATen/core/ivalue.h>

#include <ATen/ATen.h>

#include "learning/network.hpp"

namespace airsum::learning {

/// A network in libtorch. Its tensors are views of the flat model: the parameters in order, then
/// each BatchNorm's means, then each one's variances.
class TorchNetwork : public NeuralNetwork {
 public:
  explicit TorchNetwork(const NetworkSettings& settings);

  [[nodiscard]] std::size_t size() const override { return parameter_count_ + batch_norm_.size(); }
  [[nodiscard]] BatchNormLayout get_batch_norm_layout() const override { return batch_norm_; }
  void compute_gradient(std::span<const float> model, std::span<const float> inputs,
                        std::span<const std::uint8_t> labels, Seed seed,
                        std::span<float> out) const override;
  void compute_scores(std::span<const float> model, std::span<const float> inputs,
                      std::span<float> scores) const override;

 protected:
  struct Tensors {
    std::vector<at::Tensor> parameters;
    std::vector<at::Tensor> means;
    std::vector<at::Tensor> variances;
  };

  void add_parameter(at::IntArrayRef shape);
  void add_batch_norm(std::int64_t channels);
  [[nodiscard]] Tensors make_views(std::span<const float> model) const;
  [[nodiscard]] const NetworkSettings& get_settings() const { return settings_; }
  [[nodiscard]] at::Device get_device() const {
    return settings_.processor == Processor::cuda ? at::kCUDA : at::kCPU;
  }

 private:
  /// If `seed` is set, runs in training mode and replaces the statistics in `tensors` with those of
  /// the batch. It may also replace the parameters with the tensors used in the graph.
  virtual at::Tensor forward(Tensors& tensors, const at::Tensor& inputs,
                             std::optional<Seed> seed) const = 0;

  [[nodiscard]] at::Tensor make_batch(std::span<const float> inputs) const;

  NetworkSettings settings_;
  std::vector<std::vector<std::int64_t>> shapes_;
  std::vector<std::int64_t> channels_;
  std::size_t parameter_count_ = 0;
  BatchNormLayout batch_norm_;
};

std::unique_ptr<NeuralNetwork> make_built_in(const NetworkSettings& settings);
std::unique_ptr<NeuralNetwork> load_script(const NetworkSettings& settings);

}  // namespace airsum::learning
