#pragma once

#include <span>

#include "emulator/clock_model.hpp"

namespace airsum::emulator {

struct FrontEndSettings {
  bool chain_phases = true;
  double gain_mismatch_db = 1;
  int converter_bits = 12;
  double image_dbc = -40;
  double leakage_dbc = -40;
  double amplifier_limit_dbfs = 0;
  bool half_duplex = true;
};

/// The analog transmit and receive chains of one node.
class FrontEnd {
 public:
  static constexpr double kMinRxGainDb = -30;
  static constexpr double kMaxRxGainDb = 90;
  static constexpr double kDefaultRxGainDb = 60;
  /// The transmit gain for which the link budget is specified.
  static constexpr double kNominalTxGainDb = 60;

  /// `hardware_seed` determines the static impairments, and `trial_seed` those that vary between
  /// trials.
  FrontEnd(const FrontEndSettings& settings, const ClockSettings& clock, double sample_rate,
           Seed hardware_seed, Seed trial_seed);

  /// Selects the transmit and receive phases of the synthesiser after `tuning_count` PLL locks.
  void retune(std::uint64_t tuning_count) { tuning_count_ = tuning_count; }

  /// Below the nominal gain the signal is attenuated before the amplifier, which then compresses
  /// less.
  void set_tx_gain_offset_db(double offset_db) {
    tx_gain_ = static_cast<float>(db_to_amplitude(offset_db));
  }

  /// Clamps to the gain range and rounds to 1 dB. Each gain step has an independent receive phase.
  void set_rx_gain_db(double gain_db);
  [[nodiscard]] double get_rx_gain_db() const { return rx_gain_db_; }
  /// The power of the thermal noise at the converter.
  static double get_noise_dbfs(double gain_db) { return gain_db - 112; }
  [[nodiscard]] double get_noise_dbfs() const { return get_noise_dbfs(rx_gain_db_); }

  /// Applies the DAC, mixer image and leakage, amplifier and oscillator, in that order.
  void transmit(Tick start, std::span<const Sample> in, SplitComplexSpan out) const;

  /// Sets `out` to the thermal noise, of unit power.
  void generate_noise(Tick start, SplitComplexSpan out) const;

  /// Applies the gain, oscillator, mixer image and offset, and ADC. `in` is normalised to unit
  /// noise power and is overwritten.
  void receive(Tick start, SplitComplexSpan in, std::span<Sample> out) const;

  /// The impairments of one direction.
  struct RfImpairments {
    Sample image;
    Sample leakage;
    float level_count;  ///< Converter levels on each side of zero
  };

  [[nodiscard]] const ClockModel& get_clock() const { return clock_; }
  [[nodiscard]] const RfImpairments& get_tx_impairments() const { return tx_; }
  [[nodiscard]] const RfImpairments& get_rx_impairments() const { return rx_; }

 private:
  [[nodiscard]] Sample draw_chain_phase(Seed chain_seed) const;

  FrontEndSettings settings_;
  PhaseNoiseModel phase_noise_;
  ClockModel clock_;
  Seed trial_seed_;
  Seed noise_seed_;
  RfImpairments tx_;
  RfImpairments rx_;
  std::uint64_t tuning_count_ = 0;
  float tx_gain_ = 1;
  double rx_gain_db_ = kDefaultRxGainDb;
};

}  // namespace airsum::emulator
