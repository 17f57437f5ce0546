#pragma once

// The paper's Theorem 1: G(n + 1) <= alpha G(n) + beta.

#include <optional>

namespace airsum::control {

struct Curvature {
  double smoothness;  ///< L
  double convexity;   ///< Delta, of the Polyak-Lojasiewicz inequality
};

struct ConvergenceCoefficients {
  double contraction;  ///< Alpha, (13)
  double residual;     ///< Beta, (14)

  /// The steady-state optimality gap for constant coefficients.
  [[nodiscard]] double get_error_floor() const { return residual / (1 - contraction); }
};

/// `effective_rate` is (15), and `step_variance` is the contribution of batch sampling and noise to
/// the squared step length. Returns nullopt for a rate outside the theorem's range.
inline std::optional<ConvergenceCoefficients> compute_convergence_coefficients(
    Curvature curvature, double effective_rate, double step_variance) {
  const auto [smoothness, convexity] = curvature;
  if (!(effective_rate > 0 && effective_rate < 2 / smoothness)) return std::nullopt;
  return ConvergenceCoefficients{
      1 - 2 * convexity * effective_rate * (1 - smoothness * effective_rate / 2),
      smoothness * step_variance / 2};
}

}  // namespace airsum::control
