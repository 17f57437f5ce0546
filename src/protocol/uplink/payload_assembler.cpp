#include "protocol/uplink/payload_assembler.hpp"

#include <algorithm>
#include <numeric>

#include "core/vectors.hpp"

namespace airsum::protocol {

void PayloadAssembler::begin_round() {
  participants_.clear();
  scheduled_count_ = 0;
}

void PayloadAssembler::begin_attempt(const RoundState& round, const phy::Numerology& numerology) {
  if (round.participants != participants_ ||
      numerology != demodulator_.get_layout().get_numerology()) {
    participants_ = round.participants;
    demodulator_.start_round(round.id.round, numerology);
    missing_count_ = demodulator_.get_layout().get_symbol_count();
    variances_.assign(missing_count_, kMissing);
    states_.assign(missing_count_, {});
    divisor_.reset();
    runs_.clear();
    totals_ = {};
    // Enough for all but a badly jammed round, so that frames do not allocate.
    runs_.reserve(16 + missing_count_ / 2);
    retransmissions_.reserve(16 + missing_count_ / 2);
  }
  first_attempt_run_ = runs_.size();
  for (SymbolState& state : states_) state.is_queued = false;
  next_reviewed_run_ = next_retransmission_ = 0;
  max_variance_ = reviewed_variance_ = std::numeric_limits<double>::infinity();
  retransmissions_.clear();
  totals_.attempt_symbol_count = 0;
  auto first_unsent = static_cast<std::uint32_t>(variances_.size());
  while (first_unsent > 0 && variances_[first_unsent - 1] == kMissing) --first_unsent;
  unsent_ = {first_unsent, static_cast<std::uint32_t>(variances_.size()) - first_unsent};
  queued_count_ = unsent_.count;
  for (std::uint32_t symbol = 0; symbol < first_unsent; ++symbol) {
    if (variances_[symbol] == kMissing) queue_symbol(symbol);
  }
}

void PayloadAssembler::queue_symbol(std::uint32_t symbol) {
  if (std::exchange(states_[symbol].is_queued, true)) return;
  ++queued_count_;
  if (next_retransmission_ == retransmissions_.size()) {
    retransmissions_.clear();
    next_retransmission_ = 0;
  }
  if (retransmissions_.empty() ||
      retransmissions_.back().first + retransmissions_.back().count != symbol)
    retransmissions_.push_back({symbol, 0});
  ++retransmissions_.back().count;
}

SymbolRanges PayloadAssembler::take_symbols(std::size_t max_count) {
  constexpr std::size_t kMinSymbolCount = 24;
  const std::size_t min_count = std::min({kMinSymbolCount, max_count, variances_.size()});
  const std::size_t initial_count = scheduled_count_;
  max_count = std::min(max_count, variances_.size());
  SymbolRanges ranges;
  const auto take_from = [&](SymbolRange& source) {
    const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(source.count, max_count));
    if (count == 0) return;
    ranges.push_back({source.first, count});
    for (SymbolState& state : std::span(states_).subspan(source.first, count))
      state.is_queued = false;
    source = {source.first + count, source.count - count};
    max_count -= count;
    queued_count_ -= count;
    scheduled_count_ += count;
  };
  const bool has_retransmission = next_retransmission_ < retransmissions_.size();
  while (max_count > 0 && next_retransmission_ < retransmissions_.size() &&
         ranges.size() + 2 < SymbolRanges::capacity()) {
    take_from(retransmissions_[next_retransmission_]);
    if (retransmissions_[next_retransmission_].count == 0) ++next_retransmission_;
  }
  take_from(unsent_);
  if (const std::size_t count = scheduled_count_ - initial_count;
      count < min_count && has_retransmission) {
    // Each frame repeats another part of the payload.
    const std::size_t filler_count = min_count - count;
    ranges.push_back(
        {static_cast<std::uint32_t>(scheduled_count_ % (variances_.size() - filler_count + 1)),
         static_cast<std::uint32_t>(filler_count)});
    scheduled_count_ += filler_count;
  }
  return ranges;
}

bool PayloadAssembler::has_been_lost(const SymbolRanges& ranges, std::size_t stage_index) const {
  for (const SymbolRange& range : ranges) {
    if (stage_index < range.count) return states_[range.first + stage_index].has_been_lost;
    stage_index -= range.count;
  }
  return false;
}

void PayloadAssembler::commit_frame(const SymbolRanges& ranges, const ReceivedData& data) {
  const PowerAllocation& allocation = data.allocation;
  const auto usable_count = static_cast<double>(data.is_usable.count());
  // An infinite divisor makes the symbols zero, as for zero gradients.
  if (usable_count > 0 && !divisor_ && std::isfinite(allocation.divisor))
    divisor_ = allocation.divisor;
  const double gain = divisor_.value_or(0) / allocation.divisor;
  const double variance = std::clamp(data.error_variance * gain * gain, 1e-30, 1e30);
  const Tick symbol_length = demodulator_.get_layout().get_numerology().get_symbol_length();

  for (std::uint32_t stage_index = 0; const SymbolRange& range : ranges) {
    for (std::uint32_t symbol = range.first, count = 0; symbol < range.first + range.count;
         symbol += count, stage_index += count) {
      count = 1;
      if (!data.is_usable[stage_index]) {
        states_[symbol].has_been_lost = true;
        variances_[symbol] == kMissing ? queue_symbol(symbol) : queue_if_poor(symbol);
        continue;
      }
      while (symbol + count < range.first + range.count && data.is_usable[stage_index + count] &&
             variances_[symbol + count] == variances_[symbol]) {
        ++count;
      }
      phy::SymbolRun run = data.timing;
      run.start += stage_index * symbol_length;
      run.first_symbol = symbol;
      run.symbol_count = count;
      run.gain = static_cast<float>(gain);
      run.phase_cycles += static_cast<float>(stage_index) * run.phase_step_cycles;
      commit_run(stage_index, run, variance);
    }
  }
  if (usable_count == 0) return;
  // Each is a running mean, which stays exact if its value never changes.
  const auto update_mean = [&](double& mean, double value, double count) {
    mean = count == usable_count || mean == value || std::isinf(mean + value)
               ? value
               : std::lerp(mean, value, usable_count / count);
  };
  if (gain > 0) totals_.min_variance = std::min(totals_.min_variance, variance);
  totals_.symbol_count += usable_count;
  totals_.attempt_symbol_count += usable_count;
  update_mean(totals_.log_variance, std::log(variance), totals_.symbol_count);
  update_mean(totals_.bias_variance, allocation.bias_variance, totals_.symbol_count);
  update_mean(totals_.power_gain, allocation.power_gain, totals_.symbol_count);
  update_mean(totals_.total_weight, allocation.total_weight, totals_.symbol_count);
  update_mean(totals_.divisor, allocation.divisor, totals_.attempt_symbol_count);
}

void PayloadAssembler::commit_run(std::size_t stage_index, phy::SymbolRun run, double variance) {
  const double earlier_variance = variances_[run.first_symbol];
  if (earlier_variance == kMissing) {
    missing_count_ -= run.symbol_count;
  } else {
    run.weight = static_cast<float>(earlier_variance / (earlier_variance + variance));
  }
  std::fill_n(&variances_[run.first_symbol], run.symbol_count,
              static_cast<float>(run.weight * variance));
  for (SymbolState& state : std::span(states_).subspan(run.first_symbol, run.symbol_count))
    state.reception_count += state.reception_count < UINT8_MAX ? 1 : 0;
  demodulator_.commit_run(stage_index, run);
  runs_.push_back(run);
}

void PayloadAssembler::queue_if_poor(std::uint32_t symbol) {
  constexpr int kMaxReceptionCount = 3;
  if (variances_[symbol] > max_variance_ && variances_[symbol] != kMissing &&
      states_[symbol].reception_count < kMaxReceptionCount)
    queue_symbol(symbol);
}

void PayloadAssembler::queue_worst_symbols(bool is_fading) {
  constexpr double kMaxVarianceRatio = 3;  // Over the geometric mean
  if (unsent_.count > 0) return;
  const double max_variance =
      kMaxVarianceRatio * (is_fading ? std::exp(totals_.log_variance) : totals_.min_variance);
  // A much better frame makes the reviewed symbols poor by comparison.
  if (max_variance < reviewed_variance_ / 2) {
    reviewed_variance_ = max_variance;
    next_reviewed_run_ = 0;
  }
  max_variance_ = max_variance;
  for (; next_reviewed_run_ < runs_.size(); ++next_reviewed_run_) {
    const phy::SymbolRun& run = runs_[next_reviewed_run_];
    for (std::uint32_t offset = 0; offset < run.symbol_count; ++offset)
      queue_if_poor(run.first_symbol + offset);
  }
}

void PayloadAssembler::queue_symbols(const SymbolRanges& ranges) {
  for (const auto [first, count] : ranges) {
    for (std::uint32_t symbol = first; symbol < first + count; ++symbol) queue_symbol(symbol);
  }
}

void PayloadAssembler::discard_symbols_after(Tick tick) {
  const Tick symbol_length = demodulator_.get_layout().get_numerology().get_symbol_length();
  // The runs stay listed: the next reception of a missing symbol replaces them, in a replay too.
  for (const phy::SymbolRun& run : std::span(runs_).subspan(first_attempt_run_)) {
    if (run.start + run.symbol_count * symbol_length <= tick) continue;
    for (float& variance : std::span(variances_).subspan(run.first_symbol, run.symbol_count))
      missing_count_ += std::exchange(variance, kMissing) == kMissing ? 0 : 1;
  }
}

void PayloadAssembler::finish_round(RoundResult& result, Buffer<float>& mean) {
  const double divisor = divisor_.value_or(1);
  const auto symbol_count = static_cast<double>(variances_.size());
  demodulator_.finish_round(1 / divisor, mean);
  result.decode_parameters = {demodulator_.get_layout().get_numerology(), divisor, runs_};
  result.level = totals_.divisor / static_cast<double>(participants_.size());
  result.total_weight = totals_.total_weight;
  result.retransmitted_fraction =
      std::max(static_cast<double>(scheduled_count_) / symbol_count - 1, 0.0);

  // The power of the mean is measured with its error, which limits the estimate to +17 dB.
  const double variance =
      std::reduce(variances_.begin(), variances_.end(), 0.0) / symbol_count / (divisor * divisor);
  const double power = compute_squared_norm(mean) / static_cast<double>(mean.size());
  if (power > 0)
    result.estimated_nmse = totals_.power_gain * (variance + totals_.bias_variance) /
                            std::max(power - variance, variance / 50);
}

}  // namespace airsum::protocol
