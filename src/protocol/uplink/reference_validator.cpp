#include "protocol/uplink/reference_validator.hpp"

#include <algorithm>

#include "core/vectors.hpp"
#include "protocol/feedback/scheme.hpp"

namespace airsum::protocol {
namespace {

/// One device's received reference amplitudes over the expected ones.
struct DeviceRatios {
  std::array<std::complex<double>, 2> ratios;
  std::complex<double> boost = 1;

  [[nodiscard]] std::complex<double> get_mean() const { return (ratios[0] + ratios[1]) / 2.0; }
};

using RatioList = boost::container::static_vector<DeviceRatios, phy::kMaxDevices>;

/// Names the fault of `worst`, which is the server's if all devices have the same phase error.
AttemptFailure classify_fault(const RatioList& devices, const DeviceRatios& worst,
                              DeviceId device_id) {
  const std::complex<double> ratio =
      std::ranges::max(worst.ratios, {}, [](auto z) { return std::abs(z - 1.0); });
  const double gain_error = std::abs(std::abs(ratio) - 1);
  if (gain_error > 0.25 || std::abs(std::arg(ratio)) <= gain_error)
    return {device_id.get_number(), FailureCause::check_failed};
  const auto has_same_ratio = [&](const DeviceRatios& other) {
    return std::abs(other.get_mean() - worst.get_mean()) < std::abs(worst.get_mean() - 1.0) / 2;
  };
  const bool is_common = devices.size() > 1 && std::ranges::all_of(devices, has_same_ratio);
  return {is_common ? 0 : device_id.get_number(), FailureCause::phase_error};
}

}  // namespace

ReferenceSymbolValidator::ReferenceSymbolValidator(const ProtocolSettings& settings)
    : tolerance_(settings.check_tolerance),
      // The wider tolerance of free clocks is for the phase.
      gain_tolerance_(settings.has_free_clocks ? tolerance_ / 2 : tolerance_),
      has_free_clocks_(settings.has_free_clocks),
      is_iq_mapping_(settings.mapping == phy::Mapping::iq),
      uses_reference_boost_(uses_precise_reciprocity(settings)) {}

void serialize(Archive& archive, ReferenceSymbolValidator& validator) {
  if (archive.has_format(4)) {
    archive(validator.typical_error_);
    archive.require_finite("ReferenceSymbolValidator.typical_error", validator.typical_error_);
  } else {
    // Each device's aging since its sounding, which says nothing about a predicted channel.
    std::vector<std::vector<double>> unused;
    archive(unused);
  }
}

double ReferenceSymbolValidator::score_error(std::complex<double> ratio, double noise_variance,
                                             bool is_fading) const {
  // Complex Gaussian noise exceeds 4 times its RMS once in 9 million values.
  const double noise_margin = 4 * std::sqrt(noise_variance);
  // A silent device has an error of 1, which must remain outside the limit.
  const double limit =
      is_fading ? std::max(tolerance_, std::min(0.5, 0.7 - noise_margin)) : tolerance_;
  // With the real mapping a phase error is of second order.
  const double quadrature_weight = !is_iq_mapping_ && (is_fading || has_free_clocks_) ? 0.6 : 1;
  const double gain_limit = is_fading ? limit : gain_tolerance_;
  return std::max(
      std::hypot(ratio.real() - 1, quadrature_weight * ratio.imag()) / (limit + noise_margin),
      std::abs(std::abs(ratio) - 1) / (gain_limit + noise_margin));
}

bool ReferenceSymbolValidator::is_outlier(double error, double noise_error, bool is_fading) {
  // The real mapping keeps only the in-phase error, which is one of gain.
  const double tolerance = is_iq_mapping_ || is_fading ? tolerance_ : gain_tolerance_;
  // At a tolerance of 0.25: half the noise, and at least -27 dB.
  const double limit = 16 * tolerance * tolerance * std::max(noise_error / 2, 2e-3);

  const bool is_above_history = error > 8 * typical_error_;
  // An error that persists is aging. The limited step keeps one fault from hiding the next.
  // If nothing ages, the attempt fails first, and a new sounding replaces a corrupted estimate.
  const double max_growth = is_fading || has_free_clocks_ ? 12 : 5;
  typical_error_ = std::lerp(
      typical_error_, std::clamp(error, 0.0, std::max(max_growth * typical_error_, limit)), 0.125);
  return error > limit && is_above_history;
}

FrameValidation ReferenceSymbolValidator::validate_frame(const phy::Numerology& numerology,
                                                         std::span<const DeviceId> participants,
                                                         std::span<const ReferenceBlock, 2> blocks,
                                                         double noise_error, bool is_fading) {
  const auto device_count = static_cast<int>(participants.size());
  FrameValidation result;
  result.min_boost = std::numeric_limits<double>::infinity();
  RatioList devices(device_count);
  double expected_energy = 0;
  std::array<double, 2> used_energies{};
  std::array<std::complex<double>, 2> sums;
  for (int index = 0; DeviceRatios& device : devices) {
    const int shift = get_reference_shift(numerology, index++, device_count);
    if (uses_reference_boost_)
      device.boost =
          select_reference_boost(std::numbers::sqrt3 * std::abs(blocks[0].shift_amplitudes[shift]));
    expected_energy += std::norm(device.boost);
    result.min_boost = std::min(result.min_boost, std::round(std::abs(device.boost)));
    for (std::size_t block = 0; block < 2; ++block) {
      const std::complex<double> amplitude = blocks[block].shift_amplitudes[shift];
      used_energies[block] += std::norm(amplitude);
      sums[block] += device.ratios[block] = amplitude / device.boost;
    }
  }

  double max_score = 0;
  std::size_t worst_index = 0;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const DeviceRatios& device = devices[index];
    const double opening_variance = blocks[0].noise_variance / std::norm(device.boost);
    const double closing_variance = blocks[1].noise_variance / std::norm(device.boost);
    const double score = std::max(
        {score_error(device.ratios[0], opening_variance, is_fading),
         score_error(device.ratios[1], closing_variance, is_fading),
         score_error(device.get_mean(), (opening_variance + closing_variance) / 4, is_fading)});
    result.errors.push_back(device.get_mean() - 1.0);
    if (score <= max_score) continue;
    max_score = score;
    worst_index = index;
  }
  const DeviceRatios& worst = devices[worst_index];
  if (max_score > 1) {
    result.is_silent = std::max(std::abs(worst.ratios[0]), std::abs(worst.ratios[1])) < 0.3;
    result.failure = classify_fault(devices, worst, participants[worst_index]);
    return result;
  }

  // The real mapping discards the quadrature half of the errors.
  const double retained_fraction = is_iq_mapping_ ? 1 : 0.5;
  double max_significant_error = 0;
  for (std::size_t block = 0; block < 2; ++block) {
    const auto& [amplitudes, noise_variance] = blocks[block];
    // The phase noise of the server's free clock is common to all devices, and can be removed.
    if (has_free_clocks_ && is_iq_mapping_)
      result.common_phase_cycles[block] = std::arg(sums[block]) / kTwoPi;
    const std::complex<double> correction = make_phasor(-result.common_phase_cycles[block]);
    double flat_error = 0;
    double flat_noise = 0;
    for (const DeviceRatios& device : devices) {
      const std::complex<double> error = device.ratios[block] * correction - 1.0;
      flat_error +=
          (is_iq_mapping_ ? std::norm(error) : error.real() * error.real()) / device_count;
      flat_noise += retained_fraction * noise_variance / std::norm(device.boost) / device_count;
    }
    // An error that varies with frequency leaks into the unused shifts.
    const double unused_count = static_cast<double>(amplitudes.size()) - device_count;
    const double leakage_noise =
        retained_fraction * unused_count * noise_variance / expected_energy;
    const double leakage =
        retained_fraction *
        (compute_squared_norm(as_interleaved_floats(amplitudes)) - used_energies[block]) /
        expected_energy;
    const double error = flat_error - flat_noise + leakage - leakage_noise;
    result.precoding_error += error / 2;
    result.flat_error += (flat_error - flat_noise) / 2;
    // The margin is for the variation of the noise, and the error of its estimate.
    max_significant_error = std::max(max_significant_error,
                                     error - 0.35 * leakage_noise - 16 * flat_noise / device_count);
  }
  if (is_outlier(max_significant_error, noise_error, is_fading))
    result.failure = classify_fault(devices, worst, participants[worst_index]);
  return result;
}

}  // namespace airsum::protocol
