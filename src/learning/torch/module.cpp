#include "core/module.hpp"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/autograd.h>

#include <boost/algorithm/string/trim.hpp>
#include "core/error.hpp"
#include "learning/torch/network.hpp"

namespace airsum::learning {
namespace {

/// Rethrows the current exception as a RunError without libtorch's backtrace.
[[noreturn]] void rethrow_as_run_error() {
  try {
    throw;
  } catch (const c10::Error& error) {
    throw RunError(error.what_without_backtrace());
  } catch (const std::runtime_error& error) {
    // The TorchScript interpreter puts the cause in the last line.
    const std::string text = boost::trim_copy(std::string(error.what()));
    throw RunError(text.substr(text.rfind('\n') + 1));
  }
}

at::Tensor make_tensor_view(const float* values, at::IntArrayRef shape) {
  return at::from_blob(const_cast<float*>(values), shape);
}

}  // namespace

TorchNetwork::TorchNetwork(const NetworkSettings& settings) : settings_(settings) {
  if (settings.processor == Processor::cuda && !at::hasCUDA()) {
    throw InputError(R"(task.processor is "cuda", but this libtorch has no CUDA or finds no GPU)");
  }
  // Parallelism is across devices and trials, so that results do not depend on the thread count.
  at::set_num_threads(1);
}

void TorchNetwork::add_parameter(at::IntArrayRef shape) {
  shapes_.push_back(shape.vec());
  parameter_count_ += c10::multiply_integers(shape);
}

void TorchNetwork::add_batch_norm(std::int64_t channels) {
  channels_.push_back(channels);
  batch_norm_.channel_count += channels;
}

TorchNetwork::Tensors TorchNetwork::make_views(std::span<const float> model) const {
  const float* next = model.data();
  const auto take_tensor = [&](at::IntArrayRef shape) {
    return make_tensor_view(std::exchange(next, next + c10::multiply_integers(shape)), shape);
  };
  Tensors tensors;
  for (const auto& shape : shapes_) tensors.parameters.push_back(take_tensor(shape));
  for (const std::int64_t channels : channels_) tensors.means.push_back(take_tensor(channels));
  for (const std::int64_t channels : channels_) tensors.variances.push_back(take_tensor(channels));
  return tensors;
}

at::Tensor TorchNetwork::make_batch(std::span<const float> inputs) const {
  at::init_num_threads();
  std::vector shape = settings_.shape;
  shape.insert(shape.begin(), std::ssize(inputs) / c10::multiply_integers(settings_.shape));
  return make_tensor_view(inputs.data(), shape).to(get_device());
}

void TorchNetwork::compute_gradient(std::span<const float> model, std::span<const float> inputs,
                                    std::span<const std::uint8_t> labels, Seed seed,
                                    std::span<float> out) const try {
  const Tensors running = make_views(model);
  Tensors tensors = running;
  for (at::Tensor& parameter : tensors.parameters)
    parameter = parameter.to(get_device()).requires_grad_();
  const at::Tensor targets =
      at::from_blob(const_cast<std::uint8_t*>(labels.data()), {std::ssize(labels)}, at::kByte)
          .to(get_device(), at::kLong);
  const at::Tensor loss =
      at::cross_entropy_loss(forward(tensors, make_batch(inputs), seed), targets);
  const std::vector gradients =
      torch::autograd::grad({loss}, tensors.parameters, {}, {}, false, true);

  const at::NoGradGuard no_grad;
  const Tensors result = make_views(out);
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    gradients[i].defined() ? result.parameters[i].copy_(gradients[i])
                           : result.parameters[i].zero_();
  }
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    result.means[i].copy_((tensors.means[i].cpu() - running.means[i]) * BatchNormLayout::kScale);
    // BatchNorm adds 1e-5 to each variance, so an inactive channel's variance can be clamped at
    // 1e-7.
    result.variances[i].copy_(
        (tensors.variances[i].cpu().clamp_min(1e-7) / running.variances[i]).log() *
        BatchNormLayout::kScale);
  }
} catch (const std::exception&) {
  rethrow_as_run_error();
}

void TorchNetwork::compute_scores(std::span<const float> model, std::span<const float> inputs,
                                  std::span<float> scores) const try {
  const at::NoGradGuard no_grad;
  Tensors tensors = make_views(model);
  for (at::Tensor& parameter : tensors.parameters) parameter = parameter.to(get_device());
  const at::Tensor outputs = forward(tensors, make_batch(inputs), std::nullopt);
  make_tensor_view(scores.data(), outputs.sizes()).copy_(outputs);
} catch (const std::exception&) {
  rethrow_as_run_error();
}

AIRSUM_MODULE_ENTRY NeuralNetwork* airsum_open_network(const NetworkSettings& settings) {
  return (settings.name == TaskName::torchscript ? load_script : make_built_in)(settings).release();
}

}  // namespace airsum::learning
