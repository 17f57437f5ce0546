// Measures payload modulation, payload demodulation and liquid-dsp's OFDM receiver, for phy.py.
// Each output line has the name, the value count and the median throughput in samples per
// CPU-second.

#include <fmt/core.h>

#include <algorithm>
#include <complex>
// liquid.h uses std::complex only if <complex> is included first.
#include <liquid/liquid.h>

#include "benchmarks/clock.hpp"
#include "core/threading/parallel.hpp"
#include "dsp/saturation.hpp"
#include "phy/analog/interference.hpp"
#include "phy/analog/payload_modem.hpp"
#include "phy/transceiver.hpp"
#include "tests/support/signals.hpp"

namespace airsum::benchmarks {
namespace {

using namespace phy;

constexpr int kFftSize = kDefaultNumerology.get_fft_size();
constexpr int kCpLength = kDefaultNumerology.get_cp_length();
constexpr int kSymbolLength = kDefaultNumerology.get_symbol_length();

/// `run_iteration` returns its CPU time in seconds.
void report_throughput(const char* name, std::size_t value_count, std::size_t symbol_count,
                       const std::function<double()>& run_iteration) {
  std::vector<double> seconds(std::clamp<std::size_t>(100'000 / symbol_count, 5, 1001));
  std::ranges::generate(seconds, run_iteration);
  fmt::print("{} {} {}\n", name, value_count,
             static_cast<double>(symbol_count * kSymbolLength) / median(seconds));
}

void benchmark_payload(std::size_t value_count) {
  const PayloadLayout layout(kDefaultNumerology, value_count, Mapping::real);
  const std::size_t symbol_count = layout.get_symbol_count();
  const Buffer<float> original = test::make_gaussian_vector(value_count, value_count);
  const Spectrum weights = test::make_gaussian_spectrum(kDefaultNumerology, 0.5, 1);
  constexpr std::size_t kFrameSymbolCount = 48;
  Buffer<Sample> samples(kFrameSymbolCount * kSymbolLength);
  const auto get_burst = [&](std::size_t first_symbol) {
    return std::span(samples).first(std::min(kFrameSymbolCount, symbol_count - first_symbol) *
                                    kSymbolLength);
  };

  PayloadModulator modulator(layout);
  Buffer<float> gradient;
  report_throughput("device", value_count, symbol_count, [&] {
    gradient.reserve(layout.get_padded_value_count());
    gradient = original;
    const double start = get_thread_cpu_seconds();
    modulator.load_gradient(1, gradient);
    const double amplitude = 1 / std::sqrt(modulator.compute_tx_power(weights));
    for (std::size_t first = 0; first < symbol_count; first += kFrameSymbolCount) {
      modulator.modulate_symbols(first, weights, amplitude, get_burst(first));
      phy::compute_energy(get_burst(first));
    }
    return get_thread_cpu_seconds() - start;
  });

  PayloadDemodulator demodulator(layout);
  const Equaliser equaliser(kDefaultNumerology, Sample(0.01F));
  Ofdm ofdm(kDefaultNumerology);
  InterferenceDetector detector({1e-3, 1e-3});
  Spectrum rx_symbols(kDefaultNumerology);
  Spectrum values(kDefaultNumerology);
  report_throughput("server", value_count, symbol_count, [&] {
    const double start = get_thread_cpu_seconds();
    demodulator.start_round(1, kDefaultNumerology);
    double failure_count = 0;
    for (SymbolRun run; run.first_symbol < symbol_count; run.first_symbol += run.symbol_count) {
      std::span burst = get_burst(run.first_symbol);
      failure_count += dsp::is_saturated(burst) ? 1 : 0;
      for (run.symbol_count = 0; !burst.empty(); burst = burst.subspan(kSymbolLength)) {
        ofdm.demodulate_symbol(burst.subspan(kDefaultNumerology.get_window_start(), kFftSize),
                               rx_symbols);
        equaliser.equalise_symbol(rx_symbols, values);
        const Interference interference = detector.detect_interference(
            ofdm, burst.first(kSymbolLength), compute_mean_power(values), 1);
        failure_count += interference == Interference::none ? 0 : 1;
        demodulator.stage_symbol(run.symbol_count++, values);
      }
      demodulator.commit_run(0, run);
    }
    demodulator.finish_round(1 / (1 + failure_count), gradient);
    return get_thread_cpu_seconds() - start;
  });
}

/// One long frame with airsum's FFT size and cyclic prefix, and liquid-dsp's default pilots.
void benchmark_liquid() {
  constexpr std::size_t kSymbolCount = 2000;
  std::vector<unsigned char> subcarrier_types(kFftSize);
  ofdmframe_init_default_sctype(kFftSize, subcarrier_types.data());
  std::vector<Sample> frame((3 + kSymbolCount) * kSymbolLength);
  ofdmframegen modulator = ofdmframegen_create(kFftSize, kCpLength, 0, subcarrier_types.data());
  ofdmframegen_write_S0a(modulator, frame.data());
  ofdmframegen_write_S0b(modulator, &frame[kSymbolLength]);
  ofdmframegen_write_S1(modulator, &frame[2UZ * kSymbolLength]);
  for (std::size_t n = 3; n < 3 + kSymbolCount; ++n) {
    Buffer<float> values = test::make_gaussian_vector(2UZ * kFftSize, n);
    ofdmframegen_writesymbol(modulator, reinterpret_cast<Sample*>(values.data()),
                             &frame[n * kSymbolLength]);
  }
  ofdmframegen_destroy(modulator);

  std::size_t received_count = 0;
  const auto count_symbol = [](Sample* /*values*/, unsigned char* /*subcarrier_types*/,
                               unsigned /*size*/, void* total) {
    ++*static_cast<std::size_t*>(total);
    return 0;
  };
  ofdmframesync demodulator = ofdmframesync_create(kFftSize, kCpLength, 0, subcarrier_types.data(),
                                                   count_symbol, &received_count);
  report_throughput("liquid", 0, kSymbolCount, [&] {
    ofdmframesync_reset(demodulator);
    received_count = 0;
    const double start = get_thread_cpu_seconds();
    ofdmframesync_execute(demodulator, frame.data(), frame.size());
    return received_count + 1 < kSymbolCount ? std::nan("") : get_thread_cpu_seconds() - start;
  });
  ofdmframesync_destroy(demodulator);
}

}  // namespace
}  // namespace airsum::benchmarks

int main() {
  airsum::run_with_threads(1, [] {
    airsum::benchmarks::benchmark_liquid();
    for (const std::size_t value_count : {10, 7850, 30'000, 1'000'000, 12'000'000})
      airsum::benchmarks::benchmark_payload(value_count);
  });
}
