#include "phy/analog/payload_modem.hpp"

#include "tests/support/numerologies.hpp"
#include "tests/support/property.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

void check_payload_round_trip(const Numerology& numerology, std::uint32_t round, bool uses_iq) {
  const PayloadLayout layout(numerology, generate_in_range(1, *rc::gen::element(500, 60'000)),
                             uses_iq ? Mapping::iq : Mapping::real);
  const Buffer<float> values = [&] {
    Buffer<float> scaled = make_gaussian_vector(layout.get_value_count(), round);
    scale_values(scaled, std::pow(10.0F, static_cast<float>(generate_in_range(-30, 30))));
    return scaled;
  }();
  Buffer<float> buffer = values;
  PayloadModulator modulator(layout);
  PayloadDemodulator demodulator(layout);
  modulator.load_gradient(round, buffer);
  demodulator.start_round(round, numerology);
  const double amplitude =
      1 / std::sqrt(modulator.compute_tx_power(get_zadoff_chu_sequence(numerology)));
  Ofdm ofdm(numerology);
  const Equaliser equaliser(numerology);
  Spectrum rx_symbols(numerology);
  Spectrum equalised(numerology);
  double power_sum = 0;
  // The ranges have random lengths, and are sent in reverse order.
  for (auto end = static_cast<std::uint32_t>(layout.get_symbol_count()); end > 0;) {
    const std::uint32_t count = std::min<std::uint32_t>(end, generate_in_range(1, 40));
    end -= count;
    std::vector<Sample> samples(std::size_t{count} * numerology.get_symbol_length());
    modulator.modulate_symbols(end, get_zadoff_chu_sequence(numerology), amplitude, samples);
    for (std::size_t index = 0; index < count; ++index) {
      const std::span window = std::span(samples).subspan(
          index * numerology.get_symbol_length() + numerology.get_window_start(),
          numerology.get_fft_size());
      power_sum += compute_sample_power(window);
      ofdm.demodulate_symbol(window, rx_symbols);
      equaliser.equalise_symbol(rx_symbols, equalised);
      demodulator.stage_symbol(index, equalised);
    }
    SymbolRun run;
    run.first_symbol = end;
    run.symbol_count = count;
    demodulator.commit_run(0, run);
  }
  RC_ASSERT(power_sum / static_cast<double>(layout.get_symbol_count()) < kPeakPower * 1.0001);
  demodulator.finish_round(1 / (amplitude * std::sqrt(kPeakPower)), buffer);
  RC_ASSERT(buffer.size() == values.size());
  RC_ASSERT(compute_nmse_db(buffer, values) < -90);
}

AIRSUM_PROPERTY(Payload, RoundTripsOverIdealChannelWithinPeakPower,
                (std::uint32_t round, bool uses_iq)) {
  for (const Numerology& numerology : kNumerologies)
    check_payload_round_trip(numerology, round, uses_iq);
}

TEST(PayloadLayout, PadsToWholeSymbolsOfTheDefaultNumerology) {
  const PayloadLayout layout({512, 64, 376}, 7850, Mapping::real);
  EXPECT_EQ(layout.get_padded_value_count(), 40 * 200);
  EXPECT_EQ(layout.get_symbol_count(), 22);
  EXPECT_EQ(layout.count_values(21, 1), 8000 - 21 * 376);
}

}  // namespace
}  // namespace airsum::phy
