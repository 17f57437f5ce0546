#include "protocol/uplink/analog_uplink_device.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/vectors.hpp"
#include "phy/analog/cyclic_shift.hpp"
#include "protocol/link_adaptation.hpp"
#include "protocol/uplink/reference_validator.hpp"

namespace airsum::protocol {
namespace {

/// In steps of a 12-bit DAC this is a zero of J0(2 pi x), where a sinusoidal dither leaves a small
/// signal with a gain of 1.
constexpr float kDitherAmplitude = 1.877F / 2048;

}  // namespace

AnalogUplinkDevice::AnalogUplinkDevice(DeviceContext& context, const ReciprocityDevice& reciprocity)
    : context_(context),
      reciprocity_(reciprocity),
      uses_reference_boost_(uses_precise_reciprocity(context.settings)),
      modulator_(context.settings.get_payload_layout()),
      residual_(context.settings.power.scheme),
      precoder_(modulator_, context.settings.sample_rate, context.settings.has_free_clocks),
      power_control_(context) {}

void AnalogUplinkDevice::set_gradient(std::uint32_t round, Buffer<float>& gradient) {
  residual_.apply(gradient);
  residual_.was_silent = true;
  modulator_.load_gradient(round, gradient);
}

void AnalogUplinkDevice::begin_attempt(const FrameSetup& setup, const UplinkTiming& timing,
                                       const std::optional<UplinkCsi>& csi) {
  format_ = setup.format;
  context_.timing_advance_ticks = timing.advance_ticks;
  modulator_.set_numerology(format_.numerology);
  precoder_.begin_attempt(format_, context_.get_tx_start(0), timing.residual_delay_ticks,
                          setup.noise_power);
  power_control_.begin_attempt(format_.numerology);
  downlinks_.clear();
  accepted_frame_.reset();
  is_first_timer_ = has_headroom_ = true;
  is_too_weak_ = false;
  frame_failure_ = FailureCause::none;
  data_symbol_count_ = 0;
  last_csi_tick_ = csi ? csi->tick : std::numeric_limits<Tick>::min();
  if (csi) precoder_.add_measurement(*csi);
}

bool AnalogUplinkDevice::accept_frame(const FrameCommand& command) {
  const std::size_t symbol_count = modulator_.get_layout().get_symbol_count();
  const int pilot_count = command.uplink.pilots.symbol_count;
  const auto is_outside_payload = [&](const SymbolRange& range) {
    return range.first > symbol_count || range.count > symbol_count - range.first;
  };
  if (std::ranges::any_of(command.data, is_outside_payload) ||
      (pilot_count > 0 &&
       context_.attempt.participant_index / format_.comb_spacing >= pilot_count) ||
      (command.downlink.beacon_periods > 0) != context_.settings.uses_reciprocity ||
      (command.csi && (std::ssize(command.csi->response.coefficients) != format_.response_order ||
                       command.csi->tick <= last_csi_tick_))) {
    return false;
  }
  precoder_.set_doppler_prior(command.doppler_hz);
  if (command.csi) {
    last_csi_tick_ = command.csi->tick;
    precoder_.add_measurement(*command.csi);
  }
  const FrameSchedule schedule = make_schedule(command);
  if (schedule.has_downlink()) downlinks_.push_back({schedule, command.downlink});
  accepted_frame_ = command;
  frame_end_ = schedule.get_end();
  horizon_ = schedule.get_symbol_start(0);
  send_frame_if_ready();
  return true;
}

std::optional<Tick> AnalogUplinkDevice::get_next_event_tick() const {
  if (downlinks_.empty()) return std::nullopt;
  const Tick end = downlinks_.front().schedule.get_downlink_end();
  if (end + get_turnaround_ticks(context_.numerology, context_.attempt.schedule.lead_ticks) >
      horizon_)
    return std::nullopt;
  return end + context_.rx_offset_ticks;
}

void AnalogUplinkDevice::run_step() {
  receive_downlink(downlinks_.front());
  downlinks_.pop_front();
  send_frame_if_ready();
}

void AnalogUplinkDevice::receive_downlink(const PendingDownlink& downlink) {
  const auto& [schedule, layout] = downlink;
  if (layout.beacon_periods > 0) {
    const phy::Spectrum rx_beacon = context_.transceiver.receive_averaged_symbol(
        modulator_.get_ofdm(),
        schedule.get_start() + context_.rx_offset_ticks + format_.numerology.get_window_start(),
        layout.beacon_periods);
    if (context_.transceiver.has_capture_fault()) return;
    precoder_.add_measurement({std::midpoint(schedule.get_start(), schedule.get_grant_start()),
                               reciprocity_.measure_uplink(rx_beacon)});
  }
  if (layout.grant_packet_count > 0) power_control_.receive_grant(schedule, layout);
}

void AnalogUplinkDevice::send_frame_if_ready() {
  if (!accepted_frame_ || get_next_event_tick()) return;
  const FrameCommand& command = *accepted_frame_;
  send_frame(command);
  horizon_ = command.min_next_start;
  accepted_frame_.reset();
}

void AnalogUplinkDevice::send_frame(const FrameCommand& command) {
  const bool has_csi = precoder_.get_predictor().has_measurement();
  if (command.uplink.get_length() == 0 || (!has_csi && command.uplink.pilots.symbol_count == 0))
    return;
  signalling_energy_ = 0;
  // A device that is far stronger than the weakest sends only a few steps of a 12-bit DAC.
  constexpr double kMinUnditheredAmplitude = 0.015;
  is_dithered_ =
      has_csi ? command.target_rx_amplitude < kMinUnditheredAmplitude * precoder_.get_rms_gain()
              : command.pilot_amplitude < kMinUnditheredAmplitude;
  modulator_.get_ofdm().set_dither(0);
  context_.transceiver.begin_burst(
      context_.get_tx_start(make_schedule(command).get_symbol_start(0)));
  append_pilot(command);
  if (has_csi && command.timer) append_timer(command, *command.timer);
  const bool has_data = has_csi && !command.data.empty() && append_data(command);
  if (!has_data && command.uplink.get_opening_index() == 0) return;
  const double energy = context_.transceiver.end_burst();
  context_.tx_stats.signalling_energy += std::min(signalling_energy_, energy);
  context_.tx_stats.payload_energy += std::max(energy - signalling_energy_, 0.0);
}

void AnalogUplinkDevice::append_silence(int symbol_count) {
  for (int n = 0; n < symbol_count; ++n)
    std::ranges::fill(context_.transceiver.append_samples(format_.numerology.get_symbol_length()),
                      Sample());
}

void AnalogUplinkDevice::append_symbol(const phy::Spectrum& spectrum, int repetition_count) {
  phy::Ofdm& ofdm = modulator_.get_ofdm();
  for (int n = 0; n < repetition_count; ++n) {
    // A new phase gives each repetition another quantisation error.
    if (is_dithered_) ofdm.set_dither(kDitherAmplitude * make_phasor(n * std::numbers::phi));
    if (n == 0 || is_dithered_) ofdm.load_symbol(spectrum);
    const std::span samples =
        context_.transceiver.append_samples(format_.numerology.get_symbol_length());
    ofdm.write_periodic(format_.numerology.get_cp_length(), samples);
    if (n == 0) signalling_energy_ += repetition_count * phy::compute_energy(samples);
  }
}

void AnalogUplinkDevice::append_pilot(const FrameCommand& command) {
  const SymbolBlock& pilots = command.uplink.pilots;
  if (pilots.symbol_count == 0) return;
  const auto [symbol_index, offset] =
      std::div(context_.attempt.participant_index, format_.comb_spacing);
  append_silence(symbol_index * pilots.repetition_count);
  append_symbol(phy::make_comb_pilot(format_.numerology, format_.comb_spacing, offset,
                                     command.pilot_amplitude),
                pilots.repetition_count);
  append_silence((pilots.symbol_count - symbol_index - 1) * pilots.repetition_count);
}

void AnalogUplinkDevice::append_timer(const FrameCommand& command, const TimerRequest& request) {
  // Leaves room for the power that a cyclic prefix can add.
  constexpr double kMaxGainFraction = 0.9;
  const SymbolBlock& block = command.uplink.timer;
  const Precoder precoder = precoder_.make_precoder(
      precoder_.get_predictor().predict_coefficients(make_schedule(command).get_symbol_start(
          command.uplink.get_timer_index() + block.get_length() / 2)));
  is_too_weak_ = std::exchange(is_first_timer_, false) && context_.settings.uses_reciprocity &&
                 command.target_rx_amplitude > precoder.gain;
  const Tick level_start = command.start + request.level_delay_ticks;
  TimerSymbols timer = power_control_.make_timer(
      request, command.target_rx_amplitude,
      precoder_.predict_metric(level_start, level_start + request.level_duration_ticks));

  const auto amplitude = static_cast<float>(
      std::min<double>(command.target_rx_amplitude, kMaxGainFraction * precoder.gain));
  for (int index = 0; std::cmp_less(index, block.symbol_count); ++index) {
    if (index < timer.first_index || index >= timer.first_index + std::ssize(timer.symbols)) {
      append_silence(block.repetition_count);
      continue;
    }
    phy::Spectrum& symbol = timer.symbols[index - timer.first_index];
    scale_values(as_interleaved_floats(symbol), amplitude);
    append_symbol(phy::multiply_elementwise(symbol, precoder.weights), block.repetition_count);
  }
}

Precoder AnalogUplinkDevice::make_data_precoder(const ResponseTrajectory& trajectory,
                                                double position) const {
  Precoder precoder = precoder_.make_precoder(trajectory.interpolate(position));
  if (context_.settings.uses_precompensation) return precoder;
  const phy::Spectrum& sequence = phy::get_zadoff_chu_sequence(format_.numerology);
  for (std::size_t index = 0; index < sequence.size(); ++index)
    precoder.weights[index] = std::abs(precoder.weights[index]) * sequence[index];
  return precoder;
}

void AnalogUplinkDevice::append_references(const FrameCommand& command, const Precoder& precoder,
                                           Sample factor) {
  const int shift = get_reference_shift(format_.numerology, context_.attempt.participant_index,
                                        context_.attempt.schedule.sounding.transmitter_count);
  // The shift arrives with the target amplitude even if the inversion is limited in a null.
  phy::Spectrum symbol = phy::multiply_elementwise(
      phy::make_cyclic_shift(format_.numerology, shift,
                             command.target_rx_amplitude / precoder.inverted_fraction),
      precoder.weights);
  for (Sample& value : symbol) value *= factor;
  append_symbol(symbol, command.uplink.reference_count);
}

bool AnalogUplinkDevice::append_data(const FrameCommand& command) {
  const std::optional level = power_control_.find_level(command.level_id);
  if (!level) {
    frame_failure_ = FailureCause::missed_grant;
    return false;
  }
  const UplinkLayout& uplink = command.uplink;
  const FrameSchedule schedule = make_schedule(command);
  const ResponseTrajectory trajectory(precoder_.get_predictor(),
                                      schedule.get_symbol_start(uplink.get_opening_index()),
                                      schedule.get_symbol_start(uplink.get_length()));
  const double length = uplink.get_length() - uplink.get_opening_index();
  const Precoder opening = make_data_precoder(trajectory, uplink.reference_count / length / 2);
  const Precoder closing =
      trajectory.is_constant()
          ? opening
          : make_data_precoder(trajectory, 1 - uplink.reference_count / length / 2);
  const double min_gain = std::min(opening.gain, closing.gain);
  const double cap = precoder_.compute_payload_gain(trajectory) / modulator_.get_rms();
  // Relative to peak power. The reference symbols are a small part of the burst.
  constexpr double kMaxReferenceAmplitude = 2;
  // A cap that is below the level by no more than its estimation error is used as it is.
  if (!(cap >= level->amplitude * (1 - precoder_.get_gain_tolerance())) ||
      kMaxReferenceAmplitude * min_gain < command.target_rx_amplitude) {
    frame_failure_ = FailureCause::clipped;
    return false;
  }
  const double amplitude = std::min(level->amplitude, cap);
  Sample reference_factor =
      static_cast<float>(amplitude < level->amplitude ? amplitude / level->amplitude : 1);
  if (uses_reference_boost_)
    reference_factor *=
        select_reference_boost(kTargetAmplitudeFactor * min_gain / command.target_rx_amplitude);

  // The precoder follows the prediction in steps of this relative size.
  constexpr double kMaxStep = 0.02;
  const Tick symbol_length = format_.numerology.get_symbol_length();
  const Tick max_block_symbols = std::min<Tick>(16, hw::kMaxChunkSamples / symbol_length);
  const auto block_symbols = static_cast<std::uint32_t>(
      std::clamp(kMaxStep * length / (trajectory.compute_relative_change() + 1e-9), 1.0,
                 static_cast<double>(max_block_symbols)));
  append_references(command, opening, reference_factor);
  double symbol_index = uplink.reference_count;
  for (const SymbolRange& range : command.data) {
    for (std::uint32_t offset = 0; offset < range.count; offset += block_symbols) {
      const std::uint32_t count = std::min(block_symbols, range.count - offset);
      const auto modulate = [&](const Precoder& precoder) {
        modulator_.modulate_symbols(range.first + offset, precoder.weights, amplitude,
                                    context_.transceiver.append_samples(count * symbol_length));
      };
      trajectory.is_constant()
          ? modulate(opening)
          : modulate(make_data_precoder(trajectory, (symbol_index + count / 2.0) / length));
      symbol_index += count;
    }
  }
  append_references(command, closing, reference_factor);

  data_symbol_count_ += uplink.data_symbol_count;
  const double weight = uplink.data_symbol_count / data_symbol_count_;
  DeviceTxStats& stats = context_.tx_stats;
  const double gain = std::midpoint(opening.gain, closing.gain);
  stats.gain = weight == 1 ? gain : std::lerp(stats.gain, gain, weight);
  stats.amplitude = weight == 1 ? amplitude : std::lerp(stats.amplitude, amplitude, weight);
  has_headroom_ = has_headroom_ && level->has_headroom;
  residual_.was_silent = residual_.was_silent && amplitude == 0;
  return true;
}

}  // namespace airsum::protocol
