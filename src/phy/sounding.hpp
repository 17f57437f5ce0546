#pragma once

#include <bit>
#include <span>
#include <vector>

#include "phy/channel_estimation.hpp"
#include "phy/ofdm.hpp"

namespace airsum::phy {

/// A pseudo-random QPSK sequence. Pilot 0 is the server's, and pilot 1 + n is that of participant
/// index n.
const Spectrum& get_pilot(const Numerology& numerology, int pilot_index);

/// The indices after the devices': two for a sync burst, then those of frame headers and blocks.
inline constexpr int kSyncPilot = 1 + kMaxDevices;
inline constexpr int kHeaderPilot = kSyncPilot + 2;
inline constexpr int kBlockPilot = kHeaderPilot + 1;

/// The format of pilots that several nodes transmit simultaneously. A burst is a sequence of chips.
/// In each, a node repeats its pilot multiplied by the sign of its Walsh code. A guard of half a
/// period on each side of a chip's window tolerates a timing error of that size. A beacon has one
/// transmitter.
struct SoundingFormat {
  int transmitter_count = 1;
  int period_count = 1;  ///< Per chip window

  [[nodiscard]] int get_chip_count() const;
  static int get_guard_ticks(const Numerology& numerology) { return numerology.get_fft_size() / 2; }
  [[nodiscard]] Tick get_chip_ticks(const Numerology& numerology) const {
    return Tick{period_count} * numerology.get_fft_size() + Tick{2} * get_guard_ticks(numerology);
  }
  [[nodiscard]] Tick get_duration_ticks(const Numerology& numerology) const {
    return get_chip_count() * get_chip_ticks(numerology);
  }
  [[nodiscard]] Tick get_window_offset(const Numerology& numerology, int chip) const {
    return chip * get_chip_ticks(numerology) + get_guard_ticks(numerology);
  }

  static bool is_chip_inverted(int participant_index, int chip) {
    return std::popcount(static_cast<unsigned>(participant_index & chip)) % 2 == 1;
  }
};

/// Converts the spectra of the chip windows, in place, to one spectrum per participant index.
void despread_chips(std::span<Spectrum> spectra);

/// The server's estimates from the devices' pilots.
struct SoundingResult {
  std::vector<ChannelEstimate> estimates;
  double noise_variance = 0;  ///< Per subcarrier, in one period
  Sample iq_image;            ///< Gain from each subcarrier's conjugate to its mirror subcarrier
};

/// `rx_symbols` are despread spectra. The result takes over the allocation of `reused_storage`.
SoundingResult estimate_uplinks(const Numerology& numerology, const SoundingFormat& sounding,
                                std::span<const Spectrum> rx_symbols,
                                std::vector<ChannelEstimate> reused_storage = {});

}  // namespace airsum::phy
