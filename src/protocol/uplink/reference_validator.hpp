#pragma once

// Reference symbols pass through the same precoder as the data, before and after it. A missing or
// late burst, a phase error or a gain error shows in the device's cyclic shift, whatever its radio
// reported, and what remains measures the error of the sum.

#include <boost/container/static_vector.hpp>

#include "core/binary_archive.hpp"
#include "protocol/failure.hpp"
#include "protocol/settings.hpp"

namespace airsum::protocol {

/// Returns the cyclic shift that carries the reference symbols of a participant.
constexpr int get_reference_shift(const phy::Numerology& numerology, int participant_index,
                                  int device_count) {
  return participant_index * (numerology.get_active_subcarrier_count() / device_count);
}

/// Without a sounding, the server requests a reference amplitude that the weakest channel can
/// reach. A device with enough `headroom` (an amplitude ratio) boosts it 3 or 9 times for a more
/// precise check, and the server assumes the nearest boost. Each boost has a distinct phase, so a
/// gain error cannot be mistaken for one.
inline Sample select_reference_boost(double headroom) {
  if (headroom >= 9) return 9.0F * make_phasor(2.0 / 3);
  return headroom >= 3 ? 3.0F * make_phasor(1.0 / 3) : 1;
}

/// The averaged reference symbols at one end of a frame's data.
struct ReferenceBlock {
  phy::Spectrum shift_amplitudes;  ///< Relative to the target amplitude
  double noise_variance;           ///< Of each of those
};

struct FrameValidation {
  AttemptFailure failure;  ///< If set, the data must not be used
  bool is_silent = false;  ///< The device of `failure` sent no data
  /// The mean square of the relative error that the precoders cause in the data.
  double precoding_error = 0;
  double flat_error = 0;  ///< The part of that which is the same on every subcarrier
  /// The phase that all devices have in common at each block, if the data is corrected for it.
  std::array<double, 2> common_phase_cycles{};
  double min_boost = 1;
  /// Each participant's complex relative error, as a mean of the two blocks.
  boost::container::static_vector<std::complex<double>, phy::kMaxDevices> errors;
};

class ReferenceSymbolValidator {
 public:
  explicit ReferenceSymbolValidator(const ProtocolSettings& settings);

  /// `noise_error` is the noise of the data relative to its power. A channel that `is_fading` has
  /// wider limits, because its prediction errors are not faults.
  FrameValidation validate_frame(const phy::Numerology& numerology,
                                 std::span<const DeviceId> participants,
                                 std::span<const ReferenceBlock, 2> blocks, double noise_error,
                                 bool is_fading);

  friend void serialize(Archive& archive, ReferenceSymbolValidator& validator);

 private:
  /// The part of a relative error that matters, as a multiple of its limit.
  [[nodiscard]] double score_error(std::complex<double> ratio, double noise_variance,
                                   bool is_fading) const;
  /// Returns whether `error` is far above both the noise and that of recent frames.
  bool is_outlier(double error, double noise_error, bool is_fading);

  double tolerance_;
  double gain_tolerance_;  ///< On a static channel
  bool has_free_clocks_;
  bool is_iq_mapping_;
  bool uses_reference_boost_;
  double typical_error_ = 0;  ///< The moving mean of the frames' precoding errors
};

}  // namespace airsum::protocol
