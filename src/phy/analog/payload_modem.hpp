#pragma once

#include "core/buffer.hpp"
#include "phy/analog/whitener.hpp"
#include "phy/ofdm.hpp"
#include "phy/precoder.hpp"

namespace airsum::phy {

/// The division of a vector into OFDM symbols.
class PayloadLayout {
 public:
  /// An upper bound on the number of padding values.
  static constexpr std::size_t kMaxPadding = 2UZ * kDefaultNumerology.get_active_subcarrier_count();

  PayloadLayout(const Numerology& numerology, std::size_t value_count, Mapping mapping)
      : numerology_(numerology), value_count_(value_count), mapping_(mapping) {}

  [[nodiscard]] const Numerology& get_numerology() const { return numerology_; }
  [[nodiscard]] std::size_t get_subcarrier_count() const {
    return numerology_.get_active_subcarrier_count();
  }
  [[nodiscard]] Mapping get_mapping() const { return mapping_; }
  [[nodiscard]] std::size_t get_value_count() const { return value_count_; }
  [[nodiscard]] std::size_t get_values_per_symbol() const {
    return get_subcarrier_count() * get_values_per_subcarrier(mapping_);
  }
  /// The length that is whitened: whole symbols of the default numerology, so that a device can
  /// whiten before the server selects a numerology.
  [[nodiscard]] std::size_t get_padded_value_count() const {
    const std::size_t unit = kMaxPadding / 2 * get_values_per_subcarrier(mapping_);
    return ceil_div(value_count_, unit) * unit;
  }
  [[nodiscard]] std::size_t get_symbol_count() const {
    return ceil_div(get_padded_value_count(), get_values_per_symbol());
  }
  /// The number of whitened values in `symbol_count` symbols from `first_symbol`.
  [[nodiscard]] std::size_t count_values(std::size_t first_symbol, std::size_t symbol_count) const {
    return std::min(symbol_count * get_values_per_symbol(),
                    get_padded_value_count() - first_symbol * get_values_per_symbol());
  }

 private:
  Numerology numerology_;
  std::size_t value_count_;
  Mapping mapping_;
};

/// The device side of the analog uplink: converts a gradient to the samples of any of its symbols.
class PayloadModulator {
 public:
  explicit PayloadModulator(const PayloadLayout& layout);

  [[nodiscard]] const PayloadLayout& get_layout() const { return layout_; }
  /// Keeps the gradient.
  void set_numerology(const Numerology& numerology);
  Ofdm& get_ofdm() { return ofdm_; }

  /// Takes the buffer of `gradient` and whitens it in place. `gradient` receives the previous
  /// round's buffer.
  void load_gradient(std::uint32_t round, Buffer<float>& gradient);

  /// The RMS of the gradient's entries.
  [[nodiscard]] double get_rms() const { return rms_; }

  /// The transmit power with precoder `weights`, relative to peak power, as a mean over the values
  /// without padding.
  [[nodiscard]] double compute_tx_power(const Spectrum& weights) const;

  /// Fills `output` with whole symbols from `first_symbol`. Each value is multiplied by `amplitude`
  /// and its subcarrier's weight.
  void modulate_symbols(std::size_t first_symbol, const Spectrum& weights, double amplitude,
                        std::span<Sample> output);

 private:
  /// Returns the values of the symbols from `first_symbol`, as many as fit the scratch buffer and
  /// at most `max_count`.
  std::span<const float> gather_symbols(std::size_t first_symbol, std::size_t max_count);
  void measure_subcarrier_energies();

  PayloadLayout layout_;
  Whitener whitener_;
  Buffer<float> spread_;
  double rms_ = 0;
  double normalization_ = 0;  ///< Applied to spread_, to keep it in the range of float
  std::array<float, kMaxActiveSubcarrierCount> energies_{};  ///< Per subcarrier
  Buffer<float> scratch_;
  Ofdm ofdm_;
};

/// Consecutive received symbols, and how they enter the sum.
struct SymbolRun {
  Tick start = 0;
  std::uint32_t first_symbol = 0;  ///< In the payload
  std::uint32_t symbol_count = 0;
  float gain = 1;
  /// The weight of these symbols against an earlier reception of them; 1 replaces it.
  float weight = 1;
  /// With `iq` mapping, the phase to remove at the first value, and its increase over one symbol.
  float phase_cycles = 0;
  float phase_step_cycles = 0;
  Sample iq_image;  ///< As in SoundingResult
};

/// The server side of the analog uplink: assembles the sum from symbols in any order.
class PayloadDemodulator {
 public:
  /// The most symbols that can be staged.
  static constexpr std::size_t kMaxStagedSymbols = 1024;

  explicit PayloadDemodulator(const PayloadLayout& layout);

  [[nodiscard]] const PayloadLayout& get_layout() const { return layout_; }

  /// Discards the sum.
  void start_round(std::uint32_t round, const Numerology& numerology);

  /// Stores the equalised `values` of one symbol at `stage_index`, until it has been validated.
  void stage_symbol(std::size_t stage_index, const Spectrum& values);
  /// Deinterleaves the staged symbols from `stage_index` into the sum.
  void commit_run(std::size_t stage_index, const SymbolRun& run);

  /// Swaps the sum, multiplied by `factor`, into `output`, and reuses the previous buffer of
  /// `output`. Every symbol must have been committed.
  void finish_round(double factor, Buffer<float>& output);

 private:
  PayloadLayout layout_;
  Whitener whitener_;
  Buffer<float> spread_;
  Buffer<float> staged_;
};

}  // namespace airsum::phy
