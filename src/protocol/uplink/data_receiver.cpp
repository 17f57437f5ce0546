#include "protocol/uplink/data_receiver.hpp"

#include <algorithm>

#include "core/vectors.hpp"
#include "phy/analog/cyclic_shift.hpp"

namespace airsum::protocol {
namespace {

ReferenceBlock make_reference_block(const SymbolReceiver::Average& average,
                                    double target_rx_amplitude) {
  ReferenceBlock block{phy::compute_shift_amplitudes(average.values),
                       average.noise_power / (static_cast<double>(average.values.size()) *
                                              std::pow(target_rx_amplitude, 2))};
  scale_values(as_interleaved_floats(block.shift_amplitudes),
               static_cast<float>(1 / target_rx_amplitude));
  return block;
}

}  // namespace

DataReceiver::DataReceiver(const ProtocolSettings& settings, SymbolReceiver& receiver,
                           PayloadAssembler& assembler)
    : settings_(settings),
      receiver_(receiver),
      assembler_(assembler),
      validator_(settings),
      numerology_(settings.numerology),
      opening_{phy::Spectrum(numerology_)},
      closing_(opening_) {}

void DataReceiver::begin_attempt(const ChannelState& channel) {
  numerology_ = channel.format.numerology;
  iq_image_ = channel.uplinks.iq_image;
  reference_errors_.clear();
  valid_frame_count_ = 0;
}

void DataReceiver::receive_symbols(const FrameCommand& command, const FrameSchedule& schedule,
                                   int first, int end) {
  const UplinkLayout& uplink = command.uplink;
  const auto receive_references = [&](int index) {
    return receiver_.receive_average(phy::CaptureType::reference, schedule.get_symbol_start(index),
                                     uplink.reference_count);
  };
  if (first == uplink.get_opening_index()) {
    opening_ = receive_references(first);
    is_jammed_ = is_saturated_ = {};
    has_strong_interference_ = false;
    first = uplink.get_data_index();
  }
  std::size_t stage_index = first - uplink.get_data_index();
  const auto stage_symbol = [&](const SymbolReceiver::Symbol& symbol) {
    assembler_.stage_symbol(stage_index, symbol.values);
    powers_[stage_index] = static_cast<float>(symbol.power);
    // Marginal interference that hits the same symbol twice is its own distortion.
    is_jammed_[stage_index] = symbol.interference == phy::Interference::strong ||
                              (symbol.interference == phy::Interference::marginal &&
                               !assembler_.has_been_lost(command.data, stage_index));
    has_strong_interference_ |= symbol.interference == phy::Interference::strong;
    is_narrowband_[stage_index] = symbol.is_narrowband;
    is_saturated_[stage_index++] = symbol.is_saturated;
  };
  receiver_.receive_symbols(phy::CaptureType::payload, schedule.get_symbol_start(first),
                            std::min(end, uplink.get_closing_index()) - first, stage_symbol);
  if (end == uplink.get_length()) closing_ = receive_references(uplink.get_closing_index());
}

DataReceiver::Result DataReceiver::finish_frame(const FrameCommand& command,
                                                const FrameSchedule& schedule,
                                                const PowerAllocation& allocation,
                                                std::span<const DeviceId> participants,
                                                bool is_fading, bool has_all_pilots) {
  // The pilots too show that no burst has lost its start, and the closing block shows any other
  // fault.
  if (!opening_.is_usable && has_all_pilots) opening_ = closing_;
  const std::size_t count = command.uplink.data_symbol_count;
  const SymbolFlags is_lost = is_jammed_ | is_saturated_;
  double power = 0;
  for (std::size_t n = 0; n < count; ++n) power += is_lost[n] ? 0 : powers_[n];
  power /= static_cast<double>(std::max(count - is_lost.count(), 1UZ));

  ReceivedData data;
  data.timing.start = schedule.get_symbol_start(command.uplink.get_data_index());
  data.timing.iq_image = iq_image_;
  data.allocation = allocation;
  Result result;
  // Interference saturates a few symbols, and the sum itself many.
  if (3 * is_saturated_.count() > count || opening_.is_saturated || closing_.is_saturated) {
    result.failure = {0, FailureCause::saturated};
  } else if (!opening_.is_usable || !closing_.is_usable) {
    result.failure = {0, FailureCause::interference};
  } else {
    result = validate_references(command, participants, is_fading, power, data);
  }
  if (!result.failure) {
    data.is_usable = find_usable_symbols(count, power);
    // A marginal symbol is repeated without a failure, because it may be the devices' distortion.
    if (is_saturated_.any() || has_strong_interference_)
      result.failure = {0,
                        is_saturated_.any() ? FailureCause::saturated : FailureCause::interference};
  }
  result.has_usable_symbols = data.is_usable.any();
  assembler_.commit_frame(command.data, data);
  return result;
}

DataReceiver::SymbolFlags DataReceiver::find_usable_symbols(std::size_t count, double power) const {
  // Inside a narrowband burst, the prefix can match by chance in one or two symbols in a row.
  const SymbolFlags narrowband = is_jammed_ & is_narrowband_;
  const SymbolFlags is_in_gap = (narrowband << 1 & (is_jammed_ >> 1 | narrowband >> 2)) |
                                (narrowband >> 1 & (is_jammed_ << 1 | narrowband << 2));
  const SymbolFlags has_jammed_neighbour = is_jammed_ << 1 | is_jammed_ >> 1;
  SymbolFlags is_usable;
  for (std::size_t n = 0; n < count; ++n) {
    is_usable[n] = !is_jammed_[n] && !is_saturated_[n] && !is_in_gap[n] &&
                   !(has_jammed_neighbour[n] && powers_[n] > 1.3 * power);
  }
  return is_usable;
}

DataReceiver::Result DataReceiver::validate_references(const FrameCommand& command,
                                                       std::span<const DeviceId> participants,
                                                       bool is_fading, double power,
                                                       ReceivedData& data) {
  // The devices' errors are independent, so they scale with the sum of their powers. That is less
  // than the power of the sum if the gradients are correlated. With reciprocity the server knows no
  // bound on it.
  const double noise_power = receiver_.get_noise_power();
  double signal_power = std::max(power - noise_power, 0.1 * noise_power);
  if (!settings_.uses_reciprocity)
    signal_power = std::min(signal_power, 3 * receiver_.expected_power);
  const double value_power =
      signal_power / static_cast<double>(phy::get_values_per_subcarrier(settings_.mapping));
  const std::array blocks{make_reference_block(opening_, command.target_rx_amplitude),
                          make_reference_block(closing_, command.target_rx_amplitude)};
  const double noise_error = noise_power / 2 / value_power;
  const FrameValidation validation =
      validator_.validate_frame(numerology_, participants, blocks, noise_error, is_fading);
  if (validation.failure) return {validation.failure, true, validation.is_silent};

  // A measured error can be slightly negative, and limiting it to 0 would bias the mean.
  data.error_variance =
      noise_power / 2 + std::max(validation.precoding_error * value_power, -noise_power / 8);
  const auto [opening_cycles, closing_cycles] = validation.common_phase_cycles;
  data.timing.phase_cycles = static_cast<float>(opening_cycles);
  data.timing.phase_step_cycles =
      static_cast<float>((closing_cycles - opening_cycles) / command.uplink.data_symbol_count);
  reference_errors_.resize(validation.errors.size());
  ++valid_frame_count_;
  for (std::size_t index = 0; std::complex<double>& mean : reference_errors_)
    mean += (validation.errors[index++] - mean) / static_cast<double>(valid_frame_count_);
  return {.failure = {},
          .min_boost = validation.min_boost,
          .flat_error_ratio = validation.flat_error / noise_error};
}

}  // namespace airsum::protocol
