#pragma once

// Detects interference in single OFDM symbols, from the parts of a symbol that carry no signal.

#include "phy/transceiver.hpp"

namespace airsum::phy {

/// Powers on one subcarrier. A radio's filters make them differ.
struct NoiseLevels {
  double active_band = 0;
  double guard_band = 0;
  /// The band was occupied for most of the time, so the levels are those of the interference.
  bool is_interference = false;
};

/// Measures the noise in a few FFT windows between `start` and `end`, when no node transmits, and
/// ignores those with an interference burst. The interval must hold at least one window.
NoiseLevels measure_idle_noise(Transceiver& transceiver, Tick start, Tick end);

enum class Interference : std::uint8_t {
  none,
  /// So far below the signal that it may be the distortion of a symbol with a high peak.
  marginal,
  strong,
};

/// Wideband interference appears on the guard subcarriers. Narrowband interference makes the cyclic
/// prefix differ from the end of the symbol.
class InterferenceDetector {
 public:
  /// `quantization_power` bounds the noise that the devices' DACs add while they transmit.
  explicit InterferenceDetector(NoiseLevels idle_noise = {1, 1}, double quantization_power = 0)
      : idle_noise_(idle_noise),
        quantization_power_(quantization_power),
        guard_quartile_(idle_noise.guard_band * (1 + quantization_power / idle_noise.active_band)),
        // A larger rise of the noise is interference, however long it lasts.
        max_guard_quartile_(16 * guard_quartile_) {}

  /// `samples` are those of one symbol, which `ofdm` has just demodulated. `power` is its mean
  /// power on the active subcarriers, and `device_power` that of one device, whose distortion
  /// remains if the devices' values cancel.
  Interference detect_interference(const Ofdm& ofdm, std::span<const Sample> samples, double power,
                                   double device_power);

  /// Whether the interference in that symbol showed in its prefix and hardly in the guard band.
  [[nodiscard]] bool is_narrowband() const { return is_narrowband_; }

  /// The noise on an active subcarrier, including the devices' quantisation noise.
  [[nodiscard]] double get_noise_power() const {
    return idle_noise_.active_band * get_noise_rise();
  }

 private:
  [[nodiscard]] double get_noise_rise() const;

  NoiseLevels idle_noise_;
  double quantization_power_;
  double guard_quartile_;  ///< The lower quartile of the guard band's power in recent symbols
  double max_guard_quartile_;
  int symbol_count_ = 0;
  bool is_narrowband_ = false;
};

}  // namespace airsum::phy
