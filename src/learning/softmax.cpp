#include <algorithm>
#include <cmath>

#include "core/simd.hpp"
#include "core/vectors.hpp"
#include "learning/network.hpp"

namespace airsum::learning {
namespace {

AIRSUM_SIMD void compute_sample_scores(std::span<const float> model, std::span<const float> input,
                                       std::span<float> scores) {
  const std::size_t feature_count = input.size();
  const float* x = input.data();
  for (std::size_t c = 0; c < scores.size(); ++c) {
    const float* weights = &model[c * feature_count];
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < feature_count; ++i) sum += weights[i] * x[i];
    scores[c] = sum + model[scores.size() * feature_count + c];
  }
}

class Softmax final : public NeuralNetwork {
 public:
  Softmax(std::size_t feature_count, std::size_t class_count)
      : feature_count_(feature_count), class_count_(class_count) {}

  [[nodiscard]] std::size_t size() const override { return class_count_ * (feature_count_ + 1); }
  [[nodiscard]] Buffer<float> make_initial_model(Seed /*seed*/) const override {
    return Buffer<float>(size(), 0);
  }

  void compute_gradient(std::span<const float> model, std::span<const float> inputs,
                        std::span<const std::uint8_t> labels, Seed /*seed*/,
                        std::span<float> out) const override {
    Buffer<float> scores(class_count_);
    std::ranges::fill(out, 0);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const std::span input = inputs.subspan(i * feature_count_, feature_count_);
      compute_sample_scores(model, input, scores);
      const float total = log_sum_exp(scores);
      for (std::size_t c = 0; c < class_count_; ++c) {
        // The floor keeps denormal numbers, which are slow, out of the sums.
        const float probability = std::exp(std::max(scores[c] - total, -60.0F));
        const float derivative =
            (probability - (c == labels[i] ? 1.0F : 0.0F)) / static_cast<float>(labels.size());
        add_scaled(out.subspan(c * feature_count_, feature_count_), input, derivative);
        out[class_count_ * feature_count_ + c] += derivative;
      }
    }
  }

  void compute_scores(std::span<const float> model, std::span<const float> inputs,
                      std::span<float> scores) const override {
    for (std::size_t i = 0; i * feature_count_ < inputs.size(); ++i) {
      compute_sample_scores(model, inputs.subspan(i * feature_count_, feature_count_),
                            scores.subspan(i * class_count_, class_count_));
    }
  }

 private:
  std::size_t feature_count_;
  std::size_t class_count_;
};

}  // namespace

float log_sum_exp(std::span<const float> scores) {
  const float max_score = std::ranges::max(scores);
  float sum = 0;
  for (const float score : scores) sum += std::exp(score - max_score);
  return max_score + std::log(sum);
}

std::unique_ptr<NeuralNetwork> make_softmax(std::size_t feature_count, std::size_t class_count) {
  return std::make_unique<Softmax>(feature_count, class_count);
}

}  // namespace airsum::learning
