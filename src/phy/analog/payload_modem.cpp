#include "phy/analog/payload_modem.hpp"

#include <algorithm>

#include "core/simd.hpp"
#include "core/vectors.hpp"
#include "dsp/rotation.hpp"
#include "phy/subcarrier_kernels.hpp"

namespace airsum::phy {
namespace {

static_assert(kSubcarrierGranularity % Whitener::kGroupSize == 0);

constexpr std::size_t kMaxValuesPerSymbol = 2UZ * kMaxActiveSubcarrierCount;
/// Fits the L1 cache.
constexpr std::size_t kScratchValueCount = 4 * kMaxValuesPerSymbol;

/// Adds the squares of each symbol's values to `sums`, which has the length of one symbol.
AIRSUM_SIMD void accumulate_squares(std::span<const float> values, std::span<float> sums) {
  for (std::size_t first = 0; first < values.size(); first += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[first + i] * values[first + i];
  }
}

AIRSUM_SIMD void copy_real_parts(std::span<const float> interleaved, float* __restrict output) {
  for (std::size_t i = 0; i < interleaved.size() / 2; ++i) output[i] = interleaved[2 * i];
}

}  // namespace

PayloadModulator::PayloadModulator(const PayloadLayout& layout)
    : layout_(layout),
      whitener_(layout.get_padded_value_count(), 0),
      scratch_(kScratchValueCount),
      ofdm_(layout.get_numerology()) {}

void PayloadModulator::set_numerology(const Numerology& numerology) {
  if (numerology == layout_.get_numerology()) return;
  layout_ = {numerology, layout_.get_value_count(), layout_.get_mapping()};
  ofdm_ = Ofdm(numerology);
  if (!spread_.empty()) measure_subcarrier_energies();
}

void PayloadModulator::load_gradient(std::uint32_t round, Buffer<float>& gradient) {
  spread_.swap(gradient);
  const double rms =
      std::sqrt(compute_squared_norm(spread_) / static_cast<double>(layout_.get_value_count()));
  const auto factor = static_cast<float>(rms > 0 ? std::clamp(1 / rms, 1e-30, 1e30) : 0);
  rms_ = rms;
  normalization_ = factor;
  spread_.resize(layout_.get_padded_value_count(), 0);
  whitener_ = Whitener(layout_.get_padded_value_count(), round);
  whitener_.spread_values(spread_, factor);
  measure_subcarrier_energies();
}

void PayloadModulator::measure_subcarrier_energies() {
  const std::size_t values_per_symbol = layout_.get_values_per_symbol();
  const std::size_t symbol_count = layout_.get_symbol_count();
  std::array<float, kMaxValuesPerSymbol> sums{};
  for (std::size_t symbol = 0; symbol < symbol_count;) {
    const std::span values = gather_symbols(symbol, symbol_count - symbol);
    accumulate_squares(values, std::span(sums).first(values_per_symbol));
    symbol += values.size() / values_per_symbol;
  }
  for (std::size_t i = 0; i < layout_.get_subcarrier_count(); ++i)
    energies_[i] = layout_.get_mapping() == Mapping::real ? sums[i] : sums[2 * i] + sums[2 * i + 1];
}

std::span<const float> PayloadModulator::gather_symbols(std::size_t first_symbol,
                                                        std::size_t max_count) {
  const std::size_t values_per_symbol = layout_.get_values_per_symbol();
  const std::size_t symbol_count = std::min(max_count, scratch_.size() / values_per_symbol);
  const std::span values = std::span(scratch_).first(symbol_count * values_per_symbol);
  const std::size_t value_count = layout_.count_values(first_symbol, symbol_count);
  whitener_.gather_interleaved(spread_, first_symbol * values_per_symbol,
                               values.first(value_count));
  std::ranges::fill(values.subspan(value_count), 0);
  return values;
}

double PayloadModulator::compute_tx_power(const Spectrum& weights) const {
  if (normalization_ == 0) return 0;
  std::array<float, kMaxActiveSubcarrierCount> weight_powers;
  std::ranges::transform(weights, weight_powers.begin(),
                         [](Sample weight) { return std::norm(weight); });
  return compute_dot_product(weights.size(), energies_.data(), weight_powers.data()) *
         static_cast<double>(get_values_per_subcarrier(layout_.get_mapping())) /
         (static_cast<double>(layout_.get_value_count()) * normalization_ * normalization_);
}

void PayloadModulator::modulate_symbols(std::size_t first_symbol, const Spectrum& weights,
                                        double amplitude, std::span<Sample> output) {
  Spectrum scaled = weights;
  scale_values(as_interleaved_floats(scaled),
               normalization_ > 0 ? static_cast<float>(amplitude / normalization_) : 0);
  const auto apply_weights =
      layout_.get_mapping() == Mapping::real ? multiply_by_reals : multiply_interleaved;
  const Numerology& numerology = layout_.get_numerology();
  const std::size_t symbol_length = numerology.get_symbol_length();
  Spectrum spectrum(numerology);
  for (std::span<const float> values; !output.empty(); ++first_symbol) {
    if (values.empty()) values = gather_symbols(first_symbol, output.size() / symbol_length);
    apply_weights(spectrum.size(), values.data(), as_interleaved_floats(scaled).data(),
                  as_interleaved_floats(spectrum).data());
    ofdm_.modulate_symbol(spectrum, numerology.get_cp_length(), output.first(symbol_length));
    values = values.subspan(layout_.get_values_per_symbol());
    output = output.subspan(symbol_length);
  }
}

PayloadDemodulator::PayloadDemodulator(const PayloadLayout& layout)
    : layout_(layout), whitener_(layout.get_padded_value_count(), 0) {}

void PayloadDemodulator::start_round(std::uint32_t round, const Numerology& numerology) {
  layout_ = {numerology, layout_.get_value_count(), layout_.get_mapping()};
  whitener_ = Whitener(layout_.get_padded_value_count(), round);
  spread_.clear();
  spread_.resize(layout_.get_padded_value_count());
  staged_.resize(std::min(kMaxStagedSymbols, layout_.get_symbol_count()) *
                 layout_.get_values_per_symbol());
}

void PayloadDemodulator::stage_symbol(std::size_t stage_index, const Spectrum& values) {
  float* const staged = &staged_[stage_index * layout_.get_values_per_symbol()];
  if (layout_.get_mapping() == Mapping::real) {
    copy_real_parts(as_interleaved_floats(values), staged);
  } else {
    std::ranges::copy(as_interleaved_floats(values), staged);
  }
}

void PayloadDemodulator::commit_run(std::size_t stage_index, const SymbolRun& run) {
  const std::size_t values_per_symbol = layout_.get_values_per_symbol();
  const std::size_t first = run.first_symbol * values_per_symbol;
  const std::span values = std::span(staged_).subspan(
      stage_index * values_per_symbol, layout_.count_values(run.first_symbol, run.symbol_count));
  if (layout_.get_mapping() == Mapping::iq &&
      (run.phase_cycles != 0 || run.phase_step_cycles != 0)) {
    dsp::rotate_phase({reinterpret_cast<Sample*>(values.data()), values.size() / 2},
                      -run.phase_cycles,
                      -run.phase_step_cycles / static_cast<double>(layout_.get_subcarrier_count()));
  }
  if (run.gain * run.weight != 1) scale_values(values, run.gain * run.weight);
  std::array<float, kScratchValueCount> storage;
  for (std::size_t offset = 0; run.weight < 1 && offset < values.size(); offset += storage.size()) {
    const std::span earlier =
        std::span(storage).first(std::min(storage.size(), values.size() - offset));
    whitener_.gather_interleaved(spread_, first + offset, earlier);
    add_scaled(values.subspan(offset, earlier.size()), earlier, 1 - run.weight);
  }
  whitener_.scatter_interleaved(values, first, spread_);
}

void PayloadDemodulator::finish_round(double factor, Buffer<float>& output) {
  whitener_.despread_values(spread_, factor);
  spread_.resize(layout_.get_value_count());
  output.swap(spread_);
}

}  // namespace airsum::phy
