#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/units.hpp"

namespace airsum::phy {

// Upper bounds over all numerologies, for fixed-capacity storage.
inline constexpr int kMaxFftSize = 1024;
inline constexpr int kMaxActiveSubcarrierCount = kMaxFftSize / 32 * 25;

/// A control packet occupies this many subcarriers, and the slot timer as many cyclic shifts.
inline constexpr int kMinActiveSubcarrierCount = 192;
/// The active subcarrier count is a multiple of this: the number of SIMD lanes, of pilot
/// combs and of values in an interleaver group.
inline constexpr int kSubcarrierGranularity = 8;

/// The FFT window starts this many ticks before the end of the cyclic prefix, to tolerate early
/// paths.
inline constexpr int kWindowBackoff = 10;

/// Paths must arrive this many ticks before the end of the cyclic prefix, so that the remainder
/// reveals interference.
inline constexpr int kCleanPrefixTicks = kWindowBackoff + 8;

/// The mean |sample|^2 of a burst at peak power: 12 dB below full scale.
inline constexpr double kPeakPower = 0.06309573444801933;

inline constexpr int kMaxDevices = 64;

/// The dimensions of the OFDM waveform, in samples and subcarriers. The active subcarriers are
/// symmetric about DC, which is unused.
class Numerology {
 public:
  /// Throws InputError for dimensions that the PHY does not support.
  constexpr Numerology(int fft_size, int cp_length, int active_subcarrier_count)
      : fft_size_(fft_size),
        cp_length_(cp_length),
        active_subcarrier_count_(active_subcarrier_count) {
    if (fft_size < kMinActiveSubcarrierCount || fft_size > kMaxFftSize ||
        !std::has_single_bit(static_cast<unsigned>(fft_size))) {
      throw_invalid_fft_size();
    }
    if (cp_length <= kWindowBackoff || cp_length > get_max_cp_length()) throw_invalid_cp_length();
    if (active_subcarrier_count < kMinActiveSubcarrierCount ||
        active_subcarrier_count > get_max_subcarrier_count() ||
        active_subcarrier_count % kSubcarrierGranularity != 0) {
      throw_invalid_subcarrier_count();
    }
  }

  [[nodiscard]] constexpr int get_fft_size() const { return fft_size_; }
  [[nodiscard]] constexpr int get_cp_length() const { return cp_length_; }
  [[nodiscard]] constexpr int get_active_subcarrier_count() const {
    return active_subcarrier_count_;
  }
  [[nodiscard]] constexpr int get_symbol_length() const { return fft_size_ + cp_length_; }

  /// The offset of the receiver's FFT window from the start of a symbol.
  [[nodiscard]] constexpr int get_window_start() const { return cp_length_ - kWindowBackoff; }

  /// The length of a symbol with one cyclic prefix and `period_count` periods.
  [[nodiscard]] constexpr Tick get_repeated_symbol_ticks(int period_count) const {
    return cp_length_ + Tick{period_count} * fft_size_;
  }

  /// The signed subcarrier number at `index` of a Spectrum. With 200 active subcarriers that is
  /// -100 to -1, then 1 to 100.
  [[nodiscard]] constexpr int get_subcarrier_offset(int index) const {
    const int sideband_width = active_subcarrier_count_ / 2;
    return index - sideband_width + (index >= sideband_width ? 1 : 0);
  }

  constexpr bool operator==(const Numerology&) const = default;

 private:
  [[nodiscard]] constexpr int get_max_cp_length() const { return fft_size_ / 4; }
  /// The resampler is accurate over 25/32 of the band.
  [[nodiscard]] constexpr int get_max_subcarrier_count() const { return fft_size_ / 32 * 25; }

  [[noreturn]] void throw_invalid_fft_size() const;
  [[noreturn]] void throw_invalid_cp_length() const;
  [[noreturn]] void throw_invalid_subcarrier_count() const;

  int fft_size_;
  int cp_length_;
  int active_subcarrier_count_;
};

/// Also the numerology of every stored file that does not record one.
inline constexpr Numerology kDefaultNumerology{256, 32, 200};

enum class Mapping : std::uint8_t { real, iq };

constexpr std::size_t get_values_per_subcarrier(Mapping mapping) {
  return mapping == Mapping::iq ? 2 : 1;
}

}  // namespace airsum::phy
