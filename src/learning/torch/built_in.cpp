// The four-layer CNN and ResNet-18. Each is defined once, as a function of a ForwardPass; an
// initial pass without tensors records the parameter shapes.

#include "core/error.hpp"
#include "learning/torch/network.hpp"

namespace airsum::learning {
namespace {

class BuiltInNetwork final : public TorchNetwork {
 public:
  explicit BuiltInNetwork(const NetworkSettings& settings) : TorchNetwork(settings) {
    const std::vector<std::int64_t>& shape = settings.shape;
    if (shape.size() != 3 || std::min(shape[1], shape[2]) < 8) {
      throw InputError(
          "cnn and resnet18 require images of at least 8 x 8 pixels; for a table use softmax or "
          "torchscript");
    }
    ForwardPass shape_pass{*this, nullptr, std::nullopt, this};
    run(shape_pass, at::zeros({1, shape[0], shape[1], shape[2]}));
  }

  /// He initialisation, with a last layer scaled so that the initial prediction is nearly uniform.
  [[nodiscard]] Buffer<float> make_initial_model(Seed seed) const override {
    Buffer<float> model(size(), 0);
    const Tensors tensors = make_views(model);
    Random random(seed);
    for (std::size_t i = 0; i < initializers_.size(); ++i) {
      const at::Tensor& parameter = tensors.parameters[i];
      const auto [mean, deviation] = initializers_[i];
      for (float& value : std::span(parameter.data_ptr<float>(), parameter.numel())) {
        value = static_cast<float>(mean + deviation * random.draw_normal());
      }
    }
    for (const at::Tensor& variance : tensors.variances) variance.fill_(1);
    return model;
  }

 private:
  struct ForwardPass {
    const BuiltInNetwork& network;
    Tensors* tensors;
    std::optional<Seed> seed;
    BuiltInNetwork* shape_recorder = nullptr;
    std::size_t parameter_index = 0;
    std::size_t batch_norm_index = 0;

    at::Tensor get_parameter(at::IntArrayRef shape, double mean, double deviation) {
      if (shape_recorder == nullptr) return tensors->parameters[parameter_index++];
      shape_recorder->add_parameter(shape);
      shape_recorder->initializers_.emplace_back(mean, deviation);
      return at::zeros(shape);
    }

    at::Tensor convolve(const at::Tensor& x, std::int64_t channels, std::int64_t size,
                        std::int64_t stride, bool has_bias) {
      const at::Tensor weight =
          get_parameter({channels, x.size(1), size, size}, 0,
                        std::sqrt(2.0 / static_cast<double>(x.size(1) * size * size)));
      return at::conv2d(x, weight.contiguous(at::MemoryFormat::ChannelsLast),
                        has_bias ? get_parameter(channels, 0, 0) : at::Tensor(), stride, size / 2);
    }

    at::Tensor convolve_and_normalise(at::Tensor x, std::int64_t channels, std::int64_t size,
                                      std::int64_t stride) {
      x = convolve(x, channels, size, stride, false);
      const at::Tensor weight = get_parameter(channels, 1, 0);
      const at::Tensor bias = get_parameter(channels, 0, 0);
      if (shape_recorder != nullptr) {
        shape_recorder->add_batch_norm(channels);
        return x;
      }
      at::Tensor& mean = tensors->means[batch_norm_index];
      at::Tensor& variance = tensors->variances[batch_norm_index++];
      for (at::Tensor* statistic : {&mean, &variance})
        *statistic = statistic->to(x.device(), at::kFloat, false, true);
      return at::batch_norm(x, weight, bias, mean, variance, seed.has_value(), 1, 1e-5, true);
    }

    at::Tensor classify(at::Tensor x) {
      const NetworkSettings& settings = network.get_settings();
      x = x.flatten(1);
      if (seed && settings.dropout > 0) {
        const at::Tensor mask = at::empty(x.sizes());
        Random random(*seed);
        for (float& value : std::span(mask.data_ptr<float>(), mask.numel())) {
          value = random.draw_uniform() < settings.dropout
                      ? 0
                      : static_cast<float>(1 / (1 - settings.dropout));
        }
        x = x * mask.to(x.device());
      }
      const at::Tensor weight =
          get_parameter({settings.class_count, x.size(1)}, 0, 0.5 / std::sqrt(x.size(1)));
      return at::linear(x, weight, get_parameter(settings.class_count, 0, 0));
    }
  };

  static at::Tensor run_cnn(ForwardPass& pass, at::Tensor x) {
    for (const int channels : {16, 32, 64, 128}) {
      x = pass.convolve(x, channels, 3, 1, true);
      x = (channels < 128 ? at::max_pool2d(x, 2) : x).relu_();
    }
    return pass.classify(x);
  }

  /// The variant for small images: a 3 x 3 stem with no pooling after it.
  static at::Tensor run_resnet18(ForwardPass& pass, at::Tensor x) {
    x = pass.convolve_and_normalise(x, 64, 3, 1).relu_();
    for (const int channels : {64, 64, 128, 128, 256, 256, 512, 512}) {
      const int stride = channels == x.size(1) ? 1 : 2;
      at::Tensor y = pass.convolve_and_normalise(x, channels, 3, stride).relu_();
      y = pass.convolve_and_normalise(y, channels, 3, 1);
      x = (y + (stride == 1 ? x : pass.convolve_and_normalise(x, channels, 1, stride))).relu_();
    }
    return pass.classify(x.mean({2, 3}));
  }

  at::Tensor run(ForwardPass& pass, const at::Tensor& inputs) const {
    return (get_settings().name == TaskName::cnn ? run_cnn : run_resnet18)(
        pass, inputs.to(inputs.options(), false, true, at::MemoryFormat::ChannelsLast));
  }

  at::Tensor forward(Tensors& tensors, const at::Tensor& inputs,
                     std::optional<Seed> seed) const override {
    ForwardPass pass{*this, &tensors, seed};
    return run(pass, inputs);
  }

  std::vector<std::pair<double, double>> initializers_;  ///< Each parameter's mean and deviation
};

}  // namespace

std::unique_ptr<NeuralNetwork> make_built_in(const NetworkSettings& settings) {
  return std::make_unique<BuiltInNetwork>(settings);
}

}  // namespace airsum::learning
