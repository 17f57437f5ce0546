#include "phy/digital/modem.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "core/checksum.hpp"
#include "core/random.hpp"
#include "core/vectors.hpp"

namespace airsum::phy {
namespace {

constexpr std::size_t kCrcBytes = 4;
/// A block's mean power depends on its constellation points. This backoff keeps it below peak
/// power.
constexpr float kBlockAmplitude = 0.95F;
constexpr Tick kBlockCaptureTicks = 16'384;

constexpr int get_bits_per_subcarrier(McsIndex mcs) { return 6 - 2 * std::min(mcs, kQpskMcs); }

/// A repetition code with frequency diversity: each copy of a symbol is cyclically shifted across
/// the subcarriers, so that one spectral null cannot erase a bit.
struct RepetitionCode {
  explicit RepetitionCode(McsIndex mcs)
      : copy_count(1 << std::clamp(mcs - kQpskMcs, 0, 2)),
        period_count(1 << std::max(mcs - kQpskMcs - 2, 0)) {}

  int copy_count;
  int period_count;  ///< Per copy

  [[nodiscard]] Tick get_copy_ticks(const Numerology& numerology) const {
    return numerology.get_repeated_symbol_ticks(period_count);
  }
  [[nodiscard]] Tick get_duration_ticks(const Numerology& numerology) const {
    return copy_count * get_copy_ticks(numerology);
  }
  /// The number of subcarriers by which each copy is shifted from the previous one.
  [[nodiscard]] std::size_t get_shift(const Spectrum& spectrum) const {
    static_assert(kSubcarrierGranularity % 4 == 0, "copy_count divides the subcarrier count");
    return spectrum.size() / copy_count;
  }

  /// The power gain of each value, summed over its copies.
  [[nodiscard]] Spectrum compute_combined_gains(const Spectrum& response) const {
    const std::size_t count = response.size();
    Spectrum sums(count);
    for (std::size_t offset = 0; offset < count; offset += get_shift(response)) {
      for (std::size_t i = 0; i < count - offset; ++i) sums[i] += std::norm(response[i + offset]);
      for (std::size_t i = 0; i < offset; ++i) sums[count - offset + i] += std::norm(response[i]);
    }
    return sums;
  }

  void append_copies(Transceiver& transceiver, Spectrum values) const {
    const Numerology& numerology = transceiver.get_numerology();
    for (int copy = 0; copy < copy_count; ++copy) {
      transceiver.append_repeated_symbol(values, numerology.get_cp_length(),
                                         get_copy_ticks(numerology));
      std::ranges::rotate(values, values.end() - get_shift(values));
    }
  }

  /// Maximum-ratio combining. Returns the values multiplied by their combined gains.
  Spectrum combine_copies(Ofdm& ofdm, std::span<const Sample> samples,
                          const Spectrum& conjugate_response) const {
    const Numerology& numerology = ofdm.get_numerology();
    const Tick copy_ticks = get_copy_ticks(numerology);
    Spectrum sums(numerology);
    Spectrum rx_symbols = Spectrum::make_for_overwrite(sums.size());
    for (int copy = 0; copy < copy_count; ++copy) {
      ofdm.demodulate_symbol(
          samples.subspan(copy * copy_ticks, copy_ticks).subspan(numerology.get_window_start()),
          rx_symbols);
      Spectrum weighted = multiply_elementwise(rx_symbols, conjugate_response);
      std::ranges::rotate(weighted, weighted.begin() + copy * get_shift(weighted));
      add_scaled(as_interleaved_floats(sums), as_interleaved_floats(weighted), 1);
    }
    return sums;
  }
};

std::size_t count_block_symbols(std::size_t byte_count, McsIndex mcs) {
  return ceil_div(byte_count + kCrcBytes,
                  SymbolCodec::get_bytes_per_symbol(get_bits_per_subcarrier(mcs)));
}

int compute_period_count(double required_snr, double min_snr_db) {
  return static_cast<int>(std::ceil(required_snr / db_to_power(min_snr_db)));
}

/// Decodes the symbols of a block, with a decision-directed phase-locked loop.
class BlockDemodulator {
 public:
  BlockDemodulator(Ofdm& ofdm, RepetitionCode repetition, std::span<const Sample> pilot_samples)
      : repetition_(repetition),
        matched_filter_(ofdm.get_numerology()),
        gains_(ofdm.get_numerology()) {
    const Numerology& numerology = ofdm.get_numerology();
    const auto demodulate = [&](std::span<const Sample> samples) {
      Spectrum rx_symbols(numerology);
      ofdm.demodulate_symbol(samples, rx_symbols);
      return rx_symbols;
    };
    pilot_samples = pilot_samples.subspan(numerology.get_window_start());
    matched_filter_ =
        estimate_channel(numerology, demodulate(pilot_samples), get_pilot(numerology, kBlockPilot))
            .response;
    gains_ = repetition.compute_combined_gains(matched_filter_);
    // Repeated symbols are long enough for the residual CFO to matter, so estimate it from the
    // pilot.
    if (repetition.period_count > 1) {
      const Spectrum expected =
          multiply_elementwise(matched_filter_, get_pilot(numerology, kBlockPilot));
      const std::size_t half_length =
          Tick{numerology.get_fft_size()} * repetition.copy_count * repetition.period_count / 2;
      phase_step_rad_ =
          2 *
          std::arg(estimate_complex_gain(demodulate(pilot_samples.subspan(half_length)), expected) /
                   estimate_complex_gain(demodulate(pilot_samples.first(half_length)), expected));
    }
    for (Sample& value : matched_filter_) value = std::conj(value);
  }

  void decode_symbol(Ofdm& ofdm, SymbolCodec& codec, std::span<const Sample> samples,
                     std::span<std::uint8_t> bytes) {
    const Sample phase_correction =
        make_phasor(-(phase_step_rad_ + 0.6 * phase_error_rad_) / kTwoPi);
    for (Sample& value : matched_filter_) value *= phase_correction;
    phase_error_rad_ =
        codec.decode(repetition_.combine_copies(ofdm, samples, matched_filter_), gains_, bytes);
    phase_step_rad_ += 0.15 * phase_error_rad_;
  }

 private:
  RepetitionCode repetition_;
  Spectrum matched_filter_;
  Spectrum gains_;
  double phase_step_rad_ = 0;  ///< Per symbol
  double phase_error_rad_ = 0;
};

void apply_scrambler(std::span<std::uint8_t> bytes, std::uint64_t key) {
  for (std::size_t n = 0; n < bytes.size(); ++n)
    bytes[n] ^= Seed(key).generate_u64(n / 8) >> 8 * (n % 8);
}

/// True if the predicted uncoded bit error rate is below kMaxBitErrorRate.
bool is_mcs_supported(const Spectrum& response, double noise_variance, McsIndex mcs) {
  // At this uncoded bit error rate, the block error rate with the Golay code is a few percent.
  constexpr double kMaxBitErrorRate = 8e-3;
  constexpr double kSnrMargin = 0.6;  // Covers kBlockAmplitude and the channel estimation error
  const int bits = get_bits_per_subcarrier(mcs);
  const RepetitionCode repetition(mcs);
  const double spacing =
      1.5 * kSnrMargin * repetition.period_count / (noise_variance * ((1 << bits) - 1));
  double tail_probability_sum = 0;
  for (const Sample gain : repetition.compute_combined_gains(response))
    tail_probability_sum += std::erfc(std::sqrt(spacing * gain.real()));
  return 2 * (1 - std::ldexp(1, -bits / 2)) / bits * tail_probability_sum /
             static_cast<double>(response.size()) <
         kMaxBitErrorRate;
}

}  // namespace

McsIndex select_mcs(const Spectrum& response, double noise_variance) {
  McsIndex mcs = 0;
  while (mcs < kMaxMcs && !is_mcs_supported(response, noise_variance, mcs)) ++mcs;
  return mcs;
}

double compute_required_amplitude(const Spectrum& response, double noise_variance, McsIndex mcs) {
  double gain_db = 64;
  for (int iteration = 0; iteration < 10; ++iteration) {
    const double lower_db = gain_db - std::ldexp(64, -iteration);
    if (is_mcs_supported(response, noise_variance / db_to_power(lower_db), mcs)) gain_db = lower_db;
  }
  return db_to_amplitude(gain_db);
}

Modem::Modem(const Numerology& numerology, hw::Radio& radio, double min_snr_db)
    : transceiver_(numerology, radio),
      packet_codec_(numerology),
      symbol_codecs_{SymbolCodec(numerology, get_bits_per_subcarrier(0)),
                     SymbolCodec(numerology, get_bits_per_subcarrier(1)),
                     SymbolCodec(numerology, get_bits_per_subcarrier(2))},
      pilot_format_{1, compute_period_count(1.25, min_snr_db)},
      packet_format_{1, compute_period_count(4, min_snr_db)},
      detection_periods_(compute_period_count(0.3, min_snr_db)),
      max_mcs_(std::min<McsIndex>(
          select_mcs(make_unit_response(numerology), db_to_power(-min_snr_db)) + 2, kMaxMcs)) {}

double Modem::send_control_packet(Tick start, int pilot_index, const Packet& packet,
                                  bool is_continued) {
  transceiver_.begin_burst(start);
  transceiver_.append_sounding(get_pilot(get_numerology(), pilot_index), pilot_format_);
  transceiver_.append_sounding(packet_codec_.encode(packet), packet_format_);
  return transceiver_.end_burst(is_continued);
}

bool Modem::detect_preamble(Tick start, int pilot_index) {
  const Spectrum rx_symbols = transceiver_.receive_averaged_symbol(
      start + pilot_format_.get_window_offset(get_numerology(), 0), detection_periods_);
  return estimate_channel(get_numerology(), rx_symbols, get_pilot(get_numerology(), pilot_index))
      .is_detected();
}

std::optional<Modem::ControlPacket> Modem::receive_control_packet(Tick start, int pilot_index) {
  const ChannelEstimate channel = estimate_channel(
      get_numerology(),
      transceiver_.receive_averaged_symbol(
          start + pilot_format_.get_window_offset(get_numerology(), 0), pilot_format_.period_count),
      get_pilot(get_numerology(), pilot_index));
  if (!channel.is_detected()) return std::nullopt;
  const auto packet =
      packet_codec_.decode(transceiver_.receive_averaged_symbol(
                               start + pilot_format_.get_duration_ticks(get_numerology()) +
                                   packet_format_.get_window_offset(get_numerology(), 0),
                               packet_format_.period_count),
                           channel.response);
  if (!packet) return std::nullopt;
  return ControlPacket{
      *packet, std::llround(channel.fit.delay_ticks),
      select_mcs(channel.response, channel.noise_variance * pilot_format_.period_count)};
}

Tick Modem::get_block_ticks(const Numerology& numerology, std::size_t byte_count, McsIndex mcs) {
  return static_cast<Tick>(1 + count_block_symbols(byte_count, mcs)) *
         RepetitionCode(mcs).get_duration_ticks(numerology);
}

double Modem::send_block(Tick start, McsIndex mcs, std::uint64_t scrambling_key,
                         std::span<const std::uint8_t> bytes, bool is_continued, float amplitude) {
  const std::size_t bytes_per_symbol =
      SymbolCodec::get_bytes_per_symbol(get_bits_per_subcarrier(mcs));
  block_.assign(bytes.begin(), bytes.end());
  block_.resize(count_block_symbols(bytes.size(), mcs) * bytes_per_symbol);
  boost::endian::store_big_u32(&block_[bytes.size()], compute_crc32(bytes));
  apply_scrambler(block_, scrambling_key);

  const RepetitionCode repetition(mcs);
  const auto apply_amplitude = [&](Spectrum values) {
    scale_values(as_interleaved_floats(values), amplitude * kBlockAmplitude);
    return values;
  };
  transceiver_.begin_burst(start);
  transceiver_.append_repeated_symbol(apply_amplitude(get_pilot(get_numerology(), kBlockPilot)),
                                      get_numerology().get_cp_length(),
                                      repetition.get_duration_ticks(get_numerology()));
  for (std::size_t first = 0; first < block_.size(); first += bytes_per_symbol) {
    repetition.append_copies(
        transceiver_,
        apply_amplitude(get_codec(mcs).encode(std::span(block_).subspan(first, bytes_per_symbol))));
  }
  return transceiver_.end_burst(is_continued);
}

bool Modem::receive_block(Tick start, McsIndex mcs, std::uint64_t scrambling_key,
                          std::span<std::uint8_t> bytes) {
  const std::size_t bytes_per_symbol =
      SymbolCodec::get_bytes_per_symbol(get_bits_per_subcarrier(mcs));
  const RepetitionCode repetition(mcs);
  const Tick symbol_ticks = repetition.get_duration_ticks(get_numerology());
  const auto symbol_count = static_cast<Tick>(1 + count_block_symbols(bytes.size(), mcs));
  block_.resize((symbol_count - 1) * bytes_per_symbol);
  BlockDemodulator demodulator(transceiver_.get_ofdm(), repetition,
                               transceiver_.capture_samples(start, symbol_ticks));
  for (Tick first = 1, step = ceil_div(kBlockCaptureTicks, symbol_ticks); first < symbol_count;
       first += step) {
    const Tick count = std::min(step, symbol_count - first);
    const std::span chunk =
        transceiver_.capture_samples(start + first * symbol_ticks, count * symbol_ticks);
    for (Tick n = 0; n < count; ++n) {
      demodulator.decode_symbol(
          transceiver_.get_ofdm(), get_codec(mcs), chunk.subspan(n * symbol_ticks, symbol_ticks),
          std::span(block_).subspan((first + n - 1) * bytes_per_symbol, bytes_per_symbol));
    }
  }
  apply_scrambler(block_, scrambling_key);
  const std::span data = std::span(block_).first(bytes.size());
  if (boost::endian::load_big_u32(&block_[bytes.size()]) != compute_crc32(data)) return false;
  std::ranges::copy(data, bytes.begin());
  return true;
}

}  // namespace airsum::phy
