// A user's TorchScript module. It owns its tensors and draws dropout from libtorch's global
// generator, so calls are serialised by a mutex.

#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/version.h>

#include <mutex>

#include "core/error.hpp"
#include "learning/torch/network.hpp"

namespace airsum::learning {
namespace {

class ScriptNetwork final : public TorchNetwork {
 public:
  explicit ScriptNetwork(const NetworkSettings& settings)
      : TorchNetwork(settings), module_(torch::jit::load(settings.script.string(), get_device())) {
    for (const at::Tensor& parameter : module_.parameters()) {
      if (parameter.scalar_type() != at::kFloat)
        throw std::runtime_error(
            c10::str("parameters must be float32, not ", parameter.scalar_type()));
      const auto is_same = [&](const at::Tensor& other) { return other.is_same(parameter); };
      if (parameter.requires_grad() && std::ranges::none_of(module_tensors_.parameters, is_same))
        module_tensors_.parameters.push_back(parameter);
    }
    for (const auto& [name, buffer] : module_.named_buffers()) {
      if (name.ends_with("running_mean")) module_tensors_.means.push_back(buffer);
      if (name.ends_with("running_var")) module_tensors_.variances.push_back(buffer);
    }
    if (module_tensors_.parameters.empty())
      throw std::runtime_error("the module has no trainable parameters");
    for (const at::Tensor& parameter : module_tensors_.parameters) add_parameter(parameter.sizes());
    for (const at::Tensor& mean : module_tensors_.means) add_batch_norm(mean.numel());
    initial_model_.resize(TorchNetwork::size());
    copy_tensors(module_tensors_, make_views(initial_model_));

    std::vector shape = settings.shape;
    shape.insert(shape.begin(), 2);
    module_.eval();
    const at::Tensor scores = module_.forward({at::zeros(shape, get_device())}).toTensor();
    if (scores.dim() != 2 || scores.size(1) != settings.class_count) {
      throw std::runtime_error(
          c10::str("for input shape ", at::IntArrayRef(shape), " the output shape is ",
                   scores.sizes(), ", but the data set has ", settings.class_count, " classes"));
    }
  }

  [[nodiscard]] Buffer<float> make_initial_model(Seed /*seed*/) const override {
    return initial_model_;
  }

  void compute_gradient(std::span<const float> model, std::span<const float> inputs,
                        std::span<const std::uint8_t> labels, Seed seed,
                        std::span<float> out) const override {
    const std::scoped_lock lock(get_mutex());
    TorchNetwork::compute_gradient(model, inputs, labels, seed, out);
  }

  void compute_scores(std::span<const float> model, std::span<const float> inputs,
                      std::span<float> scores) const override {
    const std::scoped_lock lock(get_mutex());
    TorchNetwork::compute_scores(model, inputs, scores);
  }

 private:
  static std::mutex& get_mutex() {
    static std::mutex mutex;
    return mutex;
  }

  static void copy_tensors(const Tensors& from, const Tensors& to) {
    const at::NoGradGuard no_grad;
    for (const auto kind : {&Tensors::parameters, &Tensors::means, &Tensors::variances}) {
      for (std::size_t i = 0; i < (from.*kind).size(); ++i) (to.*kind)[i].copy_((from.*kind)[i]);
    }
  }

  at::Tensor forward(Tensors& tensors, const at::Tensor& inputs,
                     std::optional<Seed> seed) const override {
    // The optimiser rewrites a graph after some calls, which would change the rounding.
    const torch::jit::GraphOptimizerEnabledGuard optimizer_guard(false);
    copy_tensors(tensors, module_tensors_);
    module_.train(seed.has_value());
    if (seed) at::manual_seed(seed->generate_u64(0));
    at::Tensor scores = module_.forward({inputs}).toTensor();
    tensors.parameters = module_tensors_.parameters;
    // Recover the batch statistics from the module's update, which uses the default momentum.
    for (const auto kind : {&Tensors::means, &Tensors::variances}) {
      for (std::size_t i = 0; at::Tensor& running : tensors.*kind) {
        running =
            running + ((module_tensors_.*kind)[i++].cpu() - running) / BatchNormLayout::kMomentum;
      }
    }
    return scores;
  }

  mutable torch::jit::Module module_;
  Tensors module_tensors_;
  Buffer<float> initial_model_;
};

}  // namespace

std::unique_ptr<NeuralNetwork> load_script(const NetworkSettings& settings) {
  const auto make_load_error = [&](const std::string& reason) {
    const bool is_unsupported = reason.contains("constants.pkl") ||
                                reason.contains("Unknown builtin op") ||
                                settings.script.extension() == ".pt2";
    return InputError(
        "cannot use " + settings.script.string() + " as a TorchScript model: " + reason +
        (is_unsupported
             ? c10::str("\nThis build has libtorch ", TORCH_VERSION_MAJOR, ".", TORCH_VERSION_MINOR,
                        ", which loads no file of torch.export and no operator of a later release. "
                        "Train such a model from Python, as examples/python/train.py does")
             : ""));
  };
  try {
    return std::make_unique<ScriptNetwork>(settings);
  } catch (const c10::Error& error) {
    throw make_load_error(error.what_without_backtrace());
  } catch (const std::exception& error) {
    throw make_load_error(error.what());
  }
}

}  // namespace airsum::learning
