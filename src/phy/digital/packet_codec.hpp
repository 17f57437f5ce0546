#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "phy/spectrum.hpp"

struct fec_s;

namespace airsum::phy {

using Packet = std::array<std::uint8_t, 8>;

/// The subcarriers that carry a coded symbol, in the centre of the active band.
inline constexpr int kDataSubcarrierCount = 192;

/// Encodes bytes in one OFDM symbol: Golay (24, 12) code, interleaving, and BPSK or square QAM.
class SymbolCodec {
 public:
  /// `bits_per_subcarrier` is 1, 2, 4 or 6.
  SymbolCodec(const Numerology& numerology, int bits_per_subcarrier);

  static constexpr std::size_t get_bytes_per_symbol(int bits_per_subcarrier) {
    return 12UZ * bits_per_subcarrier;
  }

  Spectrum encode(std::span<const std::uint8_t> message);
  /// Returns the decision-directed phase error relative to `response`, in radians.
  double decode(const Spectrum& rx_symbols, const Spectrum& response,
                std::span<std::uint8_t> message);

 private:
  Numerology numerology_;
  int bits_per_subcarrier_;
  std::unique_ptr<fec_s, int (*)(fec_s*)> fec_;
};

/// Encodes 8 bytes and their CRC-32 in one BPSK symbol.
class PacketCodec {
 public:
  explicit PacketCodec(const Numerology& numerology) : codec_(numerology, 1) {}

  Spectrum encode(const Packet& packet);
  /// Returns nullopt if the CRC fails.
  std::optional<Packet> decode(const Spectrum& rx_symbols, const Spectrum& response);

 private:
  SymbolCodec codec_;
};

}  // namespace airsum::phy
