#include "protocol/uplink/symbol_receiver.hpp"

#include "core/vectors.hpp"
#include "phy/subcarrier_kernels.hpp"

namespace airsum::protocol {

void SymbolReceiver::begin_attempt(const ChannelState& channel) {
  const phy::Numerology& numerology = channel.format.numerology;
  if (numerology != ofdm_.get_numerology()) ofdm_ = phy::Ofdm(numerology);
  equaliser_ = phy::Equaliser(numerology, channel.uplinks.iq_image);
  // The noise of a 12-bit DAC, relative to peak power.
  constexpr double kQuantizationNoise = 6e-7;
  double total_power = 0;
  for (const phy::ChannelEstimate& uplink : channel.uplinks.estimates)
    total_power += uplink.get_mean_power();
  detector_ = phy::InterferenceDetector(channel.noise, kQuantizationNoise * total_power);
  symbol_count_ = burst_count_ = 0;
  is_in_burst_ = false;
  transceiver_.consume_saturation_flag();
}

void SymbolReceiver::demodulate_symbol(std::span<const Sample> samples, Symbol& symbol) {
  const phy::Numerology& numerology = ofdm_.get_numerology();
  const std::size_t count = symbol.values.size();
  phy::Spectrum rx_symbols = phy::Spectrum::make_for_overwrite(count);
  ofdm_.demodulate_symbol(samples.subspan(numerology.get_window_start(), numerology.get_fft_size()),
                          rx_symbols);
  equaliser_.equalise_symbol(rx_symbols, symbol.values);
  const float* const floats = as_interleaved_floats(symbol.values).data();
  symbol.power = (phy::compute_dot_product(count, floats, floats) +
                  phy::compute_dot_product(count, floats + count, floats + count)) /
                 static_cast<double>(count);
  symbol.interference = detector_.detect_interference(ofdm_, samples, symbol.power, expected_power);
  symbol.is_narrowband = detector_.is_narrowband();
  const bool was_in_burst =
      std::exchange(is_in_burst_, symbol.interference == phy::Interference::strong);
  burst_count_ += is_in_burst_ && !was_in_burst ? 1 : 0;
  ++symbol_count_;
}

SymbolReceiver::Average SymbolReceiver::receive_average(phy::CaptureType type, Tick start,
                                                        int repetition_count) {
  Average average{phy::Spectrum(ofdm_.get_numerology())};
  int clean_count = 0;
  int saturated_count = 0;
  receive_symbols(type, start, repetition_count, [&](const Symbol& symbol) {
    saturated_count += symbol.is_saturated ? 1 : 0;
    // The processing gain of these symbols covers marginal interference.
    if (symbol.interference == phy::Interference::strong || symbol.is_saturated) return;
    add_scaled(as_interleaved_floats(average.values), as_interleaved_floats(symbol.values), 1);
    ++clean_count;
  });
  average.is_saturated = 2 * saturated_count > repetition_count;
  average.is_usable = 2 * clean_count >= repetition_count;
  if (clean_count > 1)
    scale_values(as_interleaved_floats(average.values), 1 / static_cast<float>(clean_count));
  average.noise_power = get_noise_power() / std::max(clean_count, 1);
  return average;
}

}  // namespace airsum::protocol
