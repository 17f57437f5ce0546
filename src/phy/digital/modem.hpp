#pragma once

// The two digital waveforms of the in-band backhaul and the digital uplink: 8-byte control packets,
// decodable down to a fixed SNR, and blocks of about 1 kB with adaptive modulation and coding.

#include <algorithm>

#include "phy/digital/packet_codec.hpp"
#include "phy/sounding.hpp"
#include "phy/transceiver.hpp"

namespace airsum::phy {

/// 0 is 64-QAM, 1 is 16-QAM and 2 is QPSK. Each higher index doubles the repetitions of QPSK.
using McsIndex = std::uint8_t;
inline constexpr McsIndex kQpskMcs = 2;
inline constexpr McsIndex kMaxMcs = 12;

/// The fastest MCS with a block error rate of a few percent at most. `noise_variance` is that of
/// one period.
McsIndex select_mcs(const Spectrum& response, double noise_variance);

/// The amplitude, relative to that of peak power, at which `mcs` reaches the same block error rate.
double compute_required_amplitude(const Spectrum& response, double noise_variance, McsIndex mcs);

class Modem {
 public:
  static constexpr std::size_t kBlockBytes = 1148;

  struct ControlPacket {
    Packet payload;
    Tick delay_ticks;  ///< Arrival time minus expected time
    McsIndex mcs;      ///< The fastest MCS that the measured channel supports
  };

  Modem(const Numerology& numerology, hw::Radio& radio, double min_snr_db);

  [[nodiscard]] const Numerology& get_numerology() const { return transceiver_.get_numerology(); }
  Transceiver& get_transceiver() { return transceiver_; }

  /// Rounds up to the frame grid, so that a receiver tests few start times and detects each frame
  /// at only one.
  [[nodiscard]] Tick align_frame_start(Tick earliest_tick) const {
    const Tick grid_ticks = std::max<Tick>(pilot_format_.get_duration_ticks(get_numerology()),
                                           Tick{4} * get_numerology().get_fft_size());
    return -floor_div(-earliest_tick, grid_ticks) * grid_ticks;
  }

  [[nodiscard]] Tick get_control_packet_ticks() const {
    return pilot_format_.get_duration_ticks(get_numerology()) +
           packet_format_.get_duration_ticks(get_numerology());
  }
  /// Returns the burst's energy, in ticks at peak power.
  double send_control_packet(Tick start, int pilot_index, const Packet& packet,
                             bool is_continued = false);
  std::optional<ControlPacket> receive_control_packet(Tick start, int pilot_index);
  /// A low-cost test of whether a control packet begins at `start`. It captures
  /// get_detection_ticks() samples.
  bool detect_preamble(Tick start, int pilot_index);
  [[nodiscard]] Tick get_detection_ticks() const {
    return pilot_format_.get_window_offset(get_numerology(), 0) +
           Tick{detection_periods_} * get_numerology().get_fft_size();
  }

  /// The slowest MCS needed by any receiver that can decode control packets.
  [[nodiscard]] McsIndex get_max_mcs() const { return max_mcs_; }
  static Tick get_block_ticks(const Numerology& numerology, std::size_t byte_count, McsIndex mcs);
  static double get_bits_per_tick(const Numerology& numerology, McsIndex mcs) {
    return 8.0 * kBlockBytes / static_cast<double>(get_block_ticks(numerology, kBlockBytes, mcs));
  }
  /// The block passes its CRC only if it is received with the same `scrambling_key`. Returns the
  /// burst's energy.
  double send_block(Tick start, McsIndex mcs, std::uint64_t scrambling_key,
                    std::span<const std::uint8_t> bytes, bool is_continued, float amplitude = 1);
  /// Writes `bytes` only if it returns true.
  bool receive_block(Tick start, McsIndex mcs, std::uint64_t scrambling_key,
                     std::span<std::uint8_t> bytes);

 private:
  SymbolCodec& get_codec(McsIndex mcs) { return symbol_codecs_.at(std::min(mcs, kQpskMcs)); }

  Transceiver transceiver_;
  PacketCodec packet_codec_;
  std::array<SymbolCodec, 3> symbol_codecs_;
  SoundingFormat pilot_format_;
  SoundingFormat packet_format_;
  int detection_periods_;
  McsIndex max_mcs_;
  std::vector<std::uint8_t> block_;
};

inline std::size_t count_blocks(std::size_t byte_count) {
  return ceil_div(byte_count, Modem::kBlockBytes);
}

inline std::span<std::uint8_t> get_block(std::span<std::uint8_t> bytes, std::size_t index) {
  const std::span remaining = bytes.subspan(index * Modem::kBlockBytes);
  return remaining.first(std::min(remaining.size(), Modem::kBlockBytes));
}

}  // namespace airsum::phy
