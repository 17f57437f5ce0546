#pragma once

#include "dsp/saturation.hpp"
#include "phy/precoder.hpp"
#include "protocol/csi/channel_state.hpp"

namespace airsum::protocol {

/// Captures and equalises the uplink symbols of frames, and checks each for interference.
class SymbolReceiver {
 public:
  struct Symbol {
    phy::Spectrum values;
    double power = 0;  ///< The mean over the subcarriers
    phy::Interference interference = phy::Interference::none;
    bool is_narrowband = false;  ///< Meaningful only with interference
    bool is_saturated = false;
  };

  /// The mean of those repetitions of a symbol that are neither jammed nor saturated.
  struct Average {
    phy::Spectrum values;
    double noise_power = 0;  ///< On one subcarrier of `values`
    bool is_usable = false;  ///< At least half of the repetitions are included
    bool is_saturated = false;
  };

  explicit SymbolReceiver(phy::Transceiver& transceiver)
      : transceiver_(transceiver),
        ofdm_(transceiver.get_numerology()),
        equaliser_(transceiver.get_numerology()) {}

  void begin_attempt(const ChannelState& channel);

  /// The power that the devices' symbols would have if their values did not cancel.
  double expected_power = 0;

  [[nodiscard]] double get_noise_power() const { return detector_.get_noise_power(); }
  /// The interference bursts per symbol in this attempt. A short observation gives a lower rate.
  [[nodiscard]] double get_burst_rate() const {
    constexpr double kPriorSymbolCount = 20;
    return burst_count_ / (symbol_count_ + kPriorSymbolCount);
  }
  [[nodiscard]] int get_max_capture_symbols() const {
    return std::min<int>(64, hw::kMaxChunkSamples / ofdm_.get_numerology().get_symbol_length());
  }

  /// Calls `visitor` with each of `count` consecutive symbols. Stops at a capture fault.
  void receive_symbols(phy::CaptureType type, Tick start, int count, const auto& visitor) {
    const std::size_t length = ofdm_.get_numerology().get_symbol_length();
    Symbol symbol{phy::Spectrum(ofdm_.get_numerology())};
    transceiver_.capture_type = type;
    while (count > 0) {
      const int capture_count = std::min(count, get_max_capture_symbols());
      std::span samples =
          transceiver_.capture_samples(start, capture_count * static_cast<Tick>(length));
      if (transceiver_.has_capture_fault()) return;
      const bool has_saturation = transceiver_.consume_saturation_flag();
      start += std::ssize(samples);
      count -= capture_count;
      for (; !samples.empty(); samples = samples.subspan(length)) {
        demodulate_symbol(samples.first(length), symbol);
        symbol.is_saturated = has_saturation && dsp::is_saturated(samples.first(length));
        visitor(symbol);
      }
    }
  }

  Average receive_average(phy::CaptureType type, Tick start, int repetition_count);

 private:
  void demodulate_symbol(std::span<const Sample> samples, Symbol& symbol);

  phy::Transceiver& transceiver_;
  phy::Ofdm ofdm_;
  phy::Equaliser equaliser_;
  phy::InterferenceDetector detector_;
  double symbol_count_ = 0;
  double burst_count_ = 0;
  bool is_in_burst_ = false;
};

}  // namespace airsum::protocol
