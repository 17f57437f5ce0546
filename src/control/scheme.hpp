#pragma once

// Equation numbers refer to Adhikary and Mehta, "Federated Learning With Controlled Descent Under
// Fading", IEEE Transactions on Wireless Communications, 2026.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/power_rule.hpp"

namespace airsum::control {

enum class Scheme : std::uint8_t {
#define AIRSUM_SCHEME(identifier, ...) identifier,
#include "control/schemes/list.inc"
#undef AIRSUM_SCHEME
};

/// The device information that a scheme requires, which determines its signalling cost.
enum class RequiredFeedback : std::uint8_t {
  least,      ///< The minimum cap
  histogram,  ///< Histograms of the caps and of the norms
  all,        ///< Each device's gain and norm
};

/// After n rounds the learning rate is divided by 1, by 1 + n / R, or by (1 + n / R)^2, (45).
enum class RateSchedule : std::uint8_t { fixed, inverse, inverse_square };

/// Unset fields take the scheme's default.
struct PowerSettings {
  Scheme scheme = Scheme::cda_f;
  double max_dbm = 20;
  std::optional<RateSchedule> schedule{};
  std::optional<double> decay_rounds{};  ///< R
  double payload_ms = 1;                 ///< T in (48)
  double epsilon = 1;                    ///< For cda-plus
  double gamma_db = 0;                   ///< For minEF, relative to the path gain
  double budget_j = 2.5e-6;              ///< For DSEC and GCADS, per device and round
  PowerRule rule{};                      ///< For the custom scheme
  /// Each device's gradient weight. Empty if all are 1.
  std::vector<float> device_weights{};
};

/// In the order of Scheme.
std::vector<std::string> get_scheme_names();
const char* get_scheme_name(Scheme scheme);
RequiredFeedback get_required_feedback(Scheme scheme);

/// The factor applied to the learning rate. `round` is 1-based.
double compute_rate_factor(const PowerSettings& settings, std::int64_t round);

}  // namespace airsum::control
