#pragma once

// Every scheme selects the receive amplitude u_k = |h_k| sqrt(p_k) of each device's gradient, and
// the divisor that the server applies to the sum.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "control/scheme.hpp"
#include "core/binary_archive.hpp"
#include "core/device_id.hpp"

namespace airsum::control {

/// The maximum receive amplitude per unit of gradient: sqrt(M Pmax) times the metric theta of (27).
/// `load` is the mean transmit power, as a fraction of peak power, needed for a receive amplitude
/// of 1. The cap of a zero gradient is infinite.
inline double compute_cap(double load) {
  return load > 0 ? 1 / std::sqrt(load) : std::numeric_limits<double>::infinity();
}

struct Metric {
  double gain = 0;                   ///< Receive amplitude at peak power, |h_k| sqrt(Pmax)
  double rms = 0;                    ///< RMS of the gradient's entries
  std::optional<DeviceId> device{};  ///< Set only with RequiredFeedback::all
  double mean_power = 0;  ///< Fading-averaged gain^2; set only with RequiredFeedback::all
  double weight = 1;      ///< Gradient weight, normalised to a mean of 1 over the scene's devices

  [[nodiscard]] double cap() const { return gain / rms; }
  [[nodiscard]] DeviceId get_device_id() const {
    if (!device) throw std::logic_error("Metric::device is unset: the scheme must require `all`");
    return *device;
  }
};

/// A rule's inputs for one round. Amplitudes and powers use one unit that is constant across
/// rounds.
struct Scene {
  std::span<const Metric> devices;
  double noise = 0;         ///< The variance of one entry of the sum, sigma^2 / 2
  double mean_power = 0;    ///< The mean of the devices' mean powers
  double peak_j = 0;        ///< Energy of one payload at peak power
  double fading_shape = 1;  ///< The Nakagami m that fits the gains; 1 is Rayleigh
  /// The number of gains, this round's included, that each mean power is estimated from.
  double sample_count = std::numeric_limits<double>::infinity();

  [[nodiscard]] double count() const { return static_cast<double>(devices.size()); }
  [[nodiscard]] double get_min_gain() const {
    return std::ranges::min(devices, {}, &Metric::gain).gain;
  }
  [[nodiscard]] double get_max_rms() const {
    return std::ranges::max(devices, {}, &Metric::rms).rms;
  }
  [[nodiscard]] double get_mean_square() const {
    double sum = 0;
    for (const Metric& device : devices) sum += device.rms * device.rms;
    return sum / count();
  }
};

class Rule {
 public:
  virtual ~Rule() = default;

  /// Sets each device's amplitude, and returns the divisor. The caller clamps each amplitude to the
  /// device's cap; 0 disables its transmission. Gains and norms are positive.
  virtual double allocate(const Scene& scene, std::span<double> amplitudes) = 0;
  /// Saves or restores the state that persists between rounds.
  virtual void serialize(Archive& /*archive*/) {}
};

using RuleFactory = std::unique_ptr<Rule>(const PowerSettings&);
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define AIRSUM_SCHEME(identifier, name, maker, ...) RuleFactory maker;
#include "control/schemes/list.inc"
#undef AIRSUM_SCHEME

/// Runs a scheme's rule, and handles device weights, zero gradients and clamping for all rules.
class PowerController {
 public:
  explicit PowerController(const PowerSettings& settings);

  /// Input: the caller sets this before each call of allocate().
  std::vector<Metric> devices;

  /// As Rule::allocate. If all gradients are zero, the amplitudes and the divisor are infinite.
  double allocate(Scene scene);
  [[nodiscard]] std::span<const double> get_amplitudes() const { return amplitudes_; }

  /// The factor by which the last allocation scales a gradient that all devices have in common.
  [[nodiscard]] double compute_total_weight(double divisor) const;

  friend void serialize(Archive& archive, PowerController& controller) {
    controller.rule_->serialize(archive);
  }

 private:
  void assign_weights();

  std::unique_ptr<Rule> rule_;
  std::vector<float> device_weights_;
  std::vector<double> amplitudes_;
};

}  // namespace airsum::control
