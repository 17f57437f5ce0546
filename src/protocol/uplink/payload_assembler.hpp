#pragma once

#include <bitset>
#include <vector>

#include "protocol/feedback/power_control.hpp"
#include "protocol/frame_schedule.hpp"
#include "protocol/round_result.hpp"

namespace airsum::protocol {

/// The data of one frame, after its validation.
struct ReceivedData {
  /// The run of all data symbols: its start, phases and IQ image.
  phy::SymbolRun timing;
  PowerAllocation allocation;
  double error_variance = 0;  ///< Of each value, at the receiver's scale
  std::bitset<phy::PayloadDemodulator::kMaxStagedSymbols> is_usable;
};

/// Selects the symbols that each frame carries, and assembles the sum from those that arrive. A
/// round keeps its symbols from one attempt to the next.
class PayloadAssembler {
 public:
  explicit PayloadAssembler(const phy::PayloadLayout& layout) : demodulator_(layout) {}

  void begin_round();
  /// Queues every missing symbol. Starts again if the participants or the numerology have changed.
  void begin_attempt(const RoundState& round, const phy::Numerology& numerology);

  [[nodiscard]] std::size_t get_symbol_count() const { return variances_.size(); }
  [[nodiscard]] std::size_t get_missing_count() const { return missing_count_; }
  /// The symbols that wait for a frame.
  [[nodiscard]] std::size_t get_queued_count() const { return queued_count_; }

  /// Removes up to `max_count` symbols from the queue, retransmissions first. A few symbols are
  /// sent with others, because the power of a single one can be far above the mean.
  SymbolRanges take_symbols(std::size_t max_count);

  /// `stage_index` counts the data symbols of the frame being received.
  void stage_symbol(std::size_t stage_index, const phy::Spectrum& values) {
    demodulator_.stage_symbol(stage_index, values);
  }
  /// Whether an earlier transmission of the symbol at `stage_index` of `ranges` was lost.
  [[nodiscard]] bool has_been_lost(const SymbolRanges& ranges, std::size_t stage_index) const;
  /// Adds the usable staged symbols to the sum, and queues the others again if they are missing. A
  /// symbol that has been received before is combined with that reception.
  void commit_frame(const SymbolRanges& ranges, const ReceivedData& data);
  /// Once every symbol has been scheduled, queues those that are far worse than the others.
  /// Unless the channel `is_fading`, all should be as good as the best.
  void queue_worst_symbols(bool is_fading = true);
  /// Queues `ranges` for another reception, which is combined with the earlier ones.
  void queue_symbols(const SymbolRanges& ranges);
  /// Marks the symbols of this attempt that ended after `tick` as missing.
  void discard_symbols_after(Tick tick);

  /// Requires that no symbol is missing. Writes the mean, and what `result` records about it.
  void finish_round(RoundResult& result, Buffer<float>& mean);

 private:
  static constexpr float kMissing = std::numeric_limits<float>::infinity();

  struct SymbolState {
    std::uint8_t reception_count = 0;
    bool has_been_lost = false;
    bool is_queued = false;  ///< For a retransmission
  };

  void queue_symbol(std::uint32_t symbol);
  void queue_if_poor(std::uint32_t symbol);
  void commit_run(std::size_t stage_index, phy::SymbolRun run, double variance);

  phy::PayloadDemodulator demodulator_;
  std::vector<DeviceId> participants_;  ///< Empty before the round's first attempt
  /// The sum is stored at the scale of this divisor, the first finite one.
  std::optional<double> divisor_;
  std::vector<float> variances_;  ///< Of each value of each symbol, at that scale
  std::vector<SymbolState> states_;
  std::vector<phy::SymbolRun> runs_;
  std::size_t missing_count_ = 0;
  std::size_t scheduled_count_ = 0;

  // Of the current attempt.
  std::size_t first_attempt_run_ = 0;
  SymbolRange unsent_;  ///< The end of the payload, which no frame has carried yet
  std::vector<SymbolRange> retransmissions_;
  std::size_t next_retransmission_ = 0;
  std::size_t queued_count_ = 0;
  std::size_t next_reviewed_run_ = 0;
  double reviewed_variance_ = 0;  ///< The limit when the review last started from the first run
  double max_variance_ = 0;       ///< Above it, a received symbol is sent again

  /// Sums over the committed symbols.
  struct Totals {
    double symbol_count = 0;
    double log_variance = 0;
    double min_variance = std::numeric_limits<double>::infinity();
    double bias_variance = 0;
    double power_gain = 0;
    double total_weight = 0;
    /// The receive gain may differ between attempts, so these two cover only the last.
    double attempt_symbol_count = 0;
    double divisor = 0;
  } totals_;
};

}  // namespace airsum::protocol
