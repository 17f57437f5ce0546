#include "phy/digital/packet_codec.hpp"

#include <complex>  // liquid.h uses std::complex only if this is included first

#include <liquid/liquid.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "core/checksum.hpp"
#include "core/simd.hpp"
#include "phy/sounding.hpp"

namespace airsum::phy {
namespace {

static_assert(kDataSubcarrierCount <= kMinActiveSubcarrierCount);
constexpr int kGolayWordBits = 24;
constexpr int kMaxBitsPerSubcarrier = 6;

using Codeword =
    std::array<std::uint8_t, 2 * SymbolCodec::get_bytes_per_symbol(kMaxBitsPerSubcarrier)>;
using SymbolLabels = std::array<unsigned, kDataSubcarrierCount>;
using PacketWithCrc = std::array<std::uint8_t, SymbolCodec::get_bytes_per_symbol(1)>;

/// The data subcarriers are centred in the active band.
auto get_data_subcarriers(auto& spectrum) {
  return std::span(spectrum).subspan((spectrum.size() - kDataSubcarrierCount) / 2,
                                     kDataSubcarrierCount);
}

/// Gray-coded levels on I and, with more than one bit, on Q. Label 0 is the highest level.
/// liquid-dsp's modems need one call per point, which cost more than the rest of the receiver.
struct Constellation {
  explicit Constellation(int bits)
      : i_bits((bits + 1) / 2),
        q_bits(bits / 2),
        half_spacing(
            std::sqrt(3.0F / static_cast<float>((1 << 2 * i_bits) + (1 << 2 * q_bits) - 2))) {}

  int i_bits;
  int q_bits;
  float half_spacing;  ///< Half the distance between two levels

  [[nodiscard]] AIRSUM_INLINE float get_level(int level_index, int bits) const {
    return half_spacing * static_cast<float>((1 << bits) - 1 - 2 * level_index);
  }
  [[nodiscard]] AIRSUM_INLINE int slice_level(float value, int bits) const {
    const auto max_index = static_cast<float>((1 << bits) - 1);
    const float position = (max_index + 1 - value / half_spacing) / 2;
    return static_cast<int>(position > 0 ? std::min(position, max_index) : 0);
  }
  [[nodiscard]] Sample map_label(unsigned label) const {
    const auto decode_gray = [](unsigned gray) {
      return static_cast<int>(gray ^ gray >> 1 ^ gray >> 2);
    };
    return {get_level(decode_gray(label & ((1U << i_bits) - 1)), i_bits),
            get_level(decode_gray(label >> i_bits), q_bits)};
  }
};

/// Writes the hard decisions to `labels`. Returns the phase of `rx_symbols` relative to the decided
/// points, in radians.
AIRSUM_SIMD float demap_hard(const float* __restrict rx_symbols, const float* __restrict expected,
                             Constellation constellation, unsigned* __restrict labels) {
  float in_phase_sum = 0;
  float quadrature_sum = 0;
#pragma omp simd reduction(+ : in_phase_sum, quadrature_sum)
  for (std::size_t n = 0; n < kDataSubcarrierCount; ++n) {
    const float re =
        rx_symbols[2 * n] * expected[2 * n] + rx_symbols[2 * n + 1] * expected[2 * n + 1];
    const float im =
        rx_symbols[2 * n + 1] * expected[2 * n] - rx_symbols[2 * n] * expected[2 * n + 1];
    const float power =
        expected[2 * n] * expected[2 * n] + expected[2 * n + 1] * expected[2 * n + 1];
    const int i = constellation.slice_level(re / power, constellation.i_bits);
    const int q = constellation.slice_level(im / power, constellation.q_bits);
    labels[n] = (i ^ i >> 1) | (q ^ q >> 1) << constellation.i_bits;
    in_phase_sum += re * constellation.get_level(i, constellation.i_bits) +
                    im * constellation.get_level(q, constellation.q_bits);
    quadrature_sum += im * constellation.get_level(i, constellation.i_bits) -
                      re * constellation.get_level(q, constellation.q_bits);
  }
  return std::atan2(quadrature_sum, in_phase_sum);
}

/// Calls `visitor(byte, bit, subcarrier, shift)` for each coded bit in order. The bits of a Golay
/// word are 8 subcarriers apart, so a spectral null affects few of them, and they cycle through the
/// more and less reliable bits of a constellation point.
template <class Visitor>
void for_each_interleaved_bit(int bits, Visitor visitor) {
  for (int word = 0; word < 8 * bits; ++word) {
    const int first = word / bits;
    int shift = word % bits;
#pragma GCC unroll 24
    for (int n = 0; n < kGolayWordBits; ++n) {
      visitor(3 * word + n / 8, 7 - n % 8, first + 8 * n, shift);
      shift = shift + 1 == bits ? 0 : shift + 1;
    }
  }
}

}  // namespace

SymbolCodec::SymbolCodec(const Numerology& numerology, int bits_per_subcarrier)
    : numerology_(numerology),
      bits_per_subcarrier_(bits_per_subcarrier),
      fec_(fec_create(LIQUID_FEC_GOLAY2412, nullptr), fec_destroy) {}

Spectrum SymbolCodec::encode(std::span<const std::uint8_t> message) {
  Codeword codeword{};
  // fec_encode does not modify its input, although the parameter is not const.
  fec_encode(fec_.get(), message.size(), const_cast<std::uint8_t*>(message.data()),
             codeword.data());
  SymbolLabels labels{};
  for_each_interleaved_bit(bits_per_subcarrier_, [&](int byte, int bit, int subcarrier, int shift) {
    labels[subcarrier] |= (codeword[byte] >> bit & 1U) << shift;
  });
  const Constellation constellation(bits_per_subcarrier_);
  Spectrum spectrum(numerology_);
  const std::span points = get_data_subcarriers(spectrum);
  for (int i = 0; i < kDataSubcarrierCount; ++i) points[i] = constellation.map_label(labels[i]);
  return multiply_elementwise(spectrum, get_pilot(numerology_, 0));
}

double SymbolCodec::decode(const Spectrum& rx_symbols, const Spectrum& response,
                           std::span<std::uint8_t> message) {
  const Spectrum expected = multiply_elementwise(response, get_pilot(numerology_, 0));
  SymbolLabels labels;
  const float phase_error_rad =
      demap_hard(as_interleaved_floats(get_data_subcarriers(rx_symbols)).data(),
                 as_interleaved_floats(get_data_subcarriers(expected)).data(),
                 Constellation(bits_per_subcarrier_), labels.data());
  Codeword codeword{};
  for_each_interleaved_bit(bits_per_subcarrier_, [&](int byte, int bit, int subcarrier, int shift) {
    codeword[byte] |= (labels[subcarrier] >> shift & 1U) << bit;
  });
  fec_decode(fec_.get(), message.size(), codeword.data(), message.data());
  return phase_error_rad;
}

Spectrum PacketCodec::encode(const Packet& packet) {
  PacketWithCrc message{};
  std::ranges::copy(packet, message.begin());
  boost::endian::store_big_u32(&message[packet.size()], compute_crc32(packet));
  return codec_.encode(message);
}

std::optional<Packet> PacketCodec::decode(const Spectrum& rx_symbols, const Spectrum& response) {
  PacketWithCrc message{};
  codec_.decode(rx_symbols, response, message);
  Packet packet;
  std::copy_n(message.begin(), packet.size(), packet.begin());
  if (boost::endian::load_big_u32(&message[packet.size()]) != compute_crc32(packet))
    return std::nullopt;
  return packet;
}

}  // namespace airsum::phy
