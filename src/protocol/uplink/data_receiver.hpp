#pragma once

#include <bitset>

#include "protocol/uplink/payload_assembler.hpp"
#include "protocol/uplink/reference_validator.hpp"
#include "protocol/uplink/symbol_receiver.hpp"

namespace airsum::protocol {

/// Receives the reference and data symbols of one frame after another, and passes those that are
/// valid to the assembler.
class DataReceiver {
 public:
  struct Result {
    AttemptFailure failure;    ///< Why some or all of the symbols were lost
    bool is_rejected = false;  ///< The reference symbols failed validation
    bool is_silent = false;    ///< As in FrameValidation
    double min_boost = 1;
    double flat_error_ratio = 0;  ///< FrameValidation::flat_error over the noise
    bool has_usable_symbols = false;
  };

  DataReceiver(const ProtocolSettings& settings, SymbolReceiver& receiver,
               PayloadAssembler& assembler);

  void begin_attempt(const ChannelState& channel);

  /// Receives the symbols from index `first` to `end` of the uplink part. Neither may lie inside a
  /// reference block, and the closing block must come with some data.
  void receive_symbols(const FrameCommand& command, const FrameSchedule& schedule, int first,
                       int end);
  /// Call it after the closing block.
  Result finish_frame(const FrameCommand& command, const FrameSchedule& schedule,
                      const PowerAllocation& allocation, std::span<const DeviceId> participants,
                      bool is_fading, bool has_all_pilots);

  /// Each participant's mean relative error over the valid frames of the attempt, if there are any.
  [[nodiscard]] std::span<const std::complex<double>> get_reference_errors() const {
    return {reference_errors_.data(), reference_errors_.size()};
  }

  friend void serialize(Archive& archive, DataReceiver& receiver) { archive(receiver.validator_); }

 private:
  using SymbolFlags = std::bitset<phy::PayloadDemodulator::kMaxStagedSymbols>;

  /// Sets the error variance and the phases of `data`, whose symbols have a mean of `power`.
  Result validate_references(const FrameCommand& command, std::span<const DeviceId> participants,
                             bool is_fading, double power, ReceivedData& data);
  [[nodiscard]] SymbolFlags find_usable_symbols(std::size_t count, double power) const;

  const ProtocolSettings& settings_;
  SymbolReceiver& receiver_;
  PayloadAssembler& assembler_;
  ReferenceSymbolValidator validator_;

  phy::Numerology numerology_;
  Sample iq_image_;
  boost::container::static_vector<std::complex<double>, phy::kMaxDevices> reference_errors_;
  int valid_frame_count_ = 0;

  // Of the frame being received.
  SymbolReceiver::Average opening_;
  SymbolReceiver::Average closing_;
  std::array<float, phy::PayloadDemodulator::kMaxStagedSymbols> powers_{};
  bool has_strong_interference_ = false;
  SymbolFlags is_jammed_;
  SymbolFlags is_narrowband_;
  SymbolFlags is_saturated_;
};

}  // namespace airsum::protocol
