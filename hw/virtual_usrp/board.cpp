#include "hw/virtual_usrp/board.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <thread>
#include <uhd/exception.hpp>

#include "core/error.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

/// With the default TX and RX gains, the loopback gain is -6 dB.
EmulatorConfig make_loopback_config(int channel_count, double slow_motion) {
  EmulatorConfig config;
  config.settings.fading.kind = emulator::FadingKind::none;
  config.settings.path_gain_db = 46 + config.settings.noise_dbm - config.settings.tx_full_scale_dbm;
  config.node_count = 2 * channel_count;
  config.clock = EmulatorClock(slow_motion);
  return config;
}

FaultConfig select_board_fault(const FaultConfig& fault, int first_node_id, int channel_count) {
  return fault.node >= first_node_id && fault.node < first_node_id + channel_count ? fault
                                                                                   : FaultConfig();
}

RadioModel select_model(const EmulatorConfig& config, const BoardOptions& options) {
  const auto index = static_cast<std::size_t>(options.first_node_id);
  return options.model.value_or(index < config.radio_models.size() ? config.radio_models[index]
                                                                   : RadioModel::generic);
}

void validate_options(const RadioProfile& profile, const BoardOptions& options) {
  if (options.channel_count < 1 || options.channel_count > profile.max_channel_count) {
    throw RunError(fmt::format("invalid channels={}: this virtual USRP ({}) has 1 to {}",
                               options.channel_count, profile.name, profile.max_channel_count));
  }
  if (!options.master_clock_hz || profile.model == RadioModel::generic) return;
  const double clock_hz = *options.master_clock_hz;
  const double max_clock_hz = 61.44e6 / options.channel_count;
  if (profile.master_clocks_hz.empty() ? clock_hz >= 0.22e6 && clock_hz <= max_clock_hz
                                       : std::ranges::contains(profile.master_clocks_hz, clock_hz))
    return;
  throw RunError(fmt::format("invalid master_clock_rate={}: the {} has {}", clock_hz, profile.name,
                             profile.master_clocks_hz.empty()
                                 ? fmt::format("220000 to {}", max_clock_hz)
                                 : fmt::format("{}", fmt::join(profile.master_clocks_hz, ", "))));
}

}  // namespace

Board::Board(std::shared_ptr<SharedChannelMemory> shared_memory, const BoardOptions& options)
    : shared_memory_(std::move(shared_memory)),
      config_(shared_memory_ ? shared_memory_->get_config()
                             : make_loopback_config(options.channel_count, options.slow_motion)),
      options_(options),
      profile_(get_radio_profile(select_model(config_, options))),
      clock_(config_.get_node_clock(options.first_node_id)),
      first_node_id_(options.first_node_id),
      channel_count_(options.channel_count),
      fault_injector_(select_board_fault(config_.fault, first_node_id_, channel_count_)),
      internal_clock_error_(
          has_free_clock()
              ? 0
              : 4e-6 * (Random(config_.testbed_seed.derive_seed(first_node_id_).derive_seed("xo"))
                            .draw_uniform() -
                        0.5)),
      internal_pps_phase_s_(
          Random(config_.trial_seed.derive_seed(first_node_id_).derive_seed("pps")).draw_uniform()),
      time_offset_(-clock_.get_time_s()) {
  validate_options(profile_, options);
  if (has_free_clock() && channel_count_ > 1)
    throw RunError(R"(a virtual USRP requires channels=1 with clock.source = "free")");
  for (int channel = 0; shared_memory_ && channel < channel_count_; ++channel) {
    shared_memory_->claim_node(first_node_id_ + channel);
  }
}

std::optional<double> Board::get_fixed_rate() const {
  return shared_memory_ && profile_.model == RadioModel::generic
             ? std::optional(shared_memory_->get_sample_rate())
             : std::nullopt;
}

void Board::wait_for_control_call() const {
  if (profile_.control_latency_s > 0)
    std::this_thread::sleep_until(make_deadline(profile_.control_latency_s));
}

double Board::get_rx_full_scale_dbm(double gain_db) const {
  return config_.settings.noise_dbm - emulator::FrontEnd::get_noise_dbfs(gain_db);
}

double Board::set_rate(Direction direction, double rate) {
  const std::scoped_lock lock(mutex_);
  const RateConversion& conversion = rates_.at(static_cast<std::size_t>(direction)) =
      profile_.convert_rate(get_fixed_rate().value_or(rate), options_.master_clock_hz,
                            channel_count_);
  std::erase_if(loopbacks_by_rate_, [&](const auto& loopback) {
    return !std::ranges::contains(rates_, loopback.first, &RateConversion::sample_rate);
  });
  return conversion.sample_rate;
}

RateConversion Board::get_rate_conversion(Direction direction) {
  const std::scoped_lock lock(mutex_);
  return rates_.at(static_cast<std::size_t>(direction));
}

ConverterFilters Board::get_filters(Direction direction) {
  constexpr double kFullDuplexSettlingFactor = 4;
  const RateConversion conversion = get_rate_conversion(direction);
  const Tick delay_ticks = profile_.compute_delay_ticks(conversion);
  const Tick truncated_ticks = std::min(profile_.truncated_ticks, delay_ticks);
  const Tick tx_delay_ticks = std::max(delay_ticks / 2, truncated_ticks);
  const double settling_s =
      1e-6 * config_.amplifier_settling_us.value_or(profile_.settling_us) *
      (profile_.has_transceiver_mode && !is_time_division_duplex_ ? kFullDuplexSettlingFactor : 1);
  return {tx_delay_ticks, delay_ticks - tx_delay_ticks, truncated_ticks,
          profile_.compute_droop_tap(conversion), settling_s * conversion.sample_rate};
}

std::shared_ptr<SharedChannelMemory> Board::get_shared_memory(Direction direction) {
  const double rate = get_rate_conversion(direction).sample_rate;
  if (shared_memory_) {
    // A larger difference would need resampling between the nodes.
    if (std::abs(rate / shared_memory_->get_sample_rate() - 1) < 1e-7) return shared_memory_;
    throw uhd::value_error(
        fmt::format("the sample rate is {:.10g}, but the emulator runs at {:.10g}", rate,
                    shared_memory_->get_sample_rate()));
  }
  const std::scoped_lock lock(mutex_);
  EmulatorConfig config = config_;
  config.settings.sample_rate = rate;
  auto& loopback = loopbacks_by_rate_[config.settings.sample_rate];
  if (!loopback) loopback = std::make_shared<SharedChannelMemory>(config, "");
  return loopback;
}

int Board::get_node_id(Direction direction, std::size_t channel) const {
  const int node_offset =
      !shared_memory_ && direction == Direction::tx ? channel_count_ : first_node_id_;
  return node_offset + static_cast<int>(channel);
}

void Board::tune_lo(Direction direction, int channel, double frequency_hz) {
  const std::scoped_lock lock(mutex_);
  TuningState& tuning = get_nominal_tuning(direction, channel);
  tuning.lo_hz = frequency_hz;
  tuning.retune_count =
      1 +
      (shared_memory_
           ? shared_memory_->get_ring(get_node_id(direction, channel)).get_state().retune_count++
           : tuning.retune_count);
}

void Board::tune_dsp(Direction direction, int channel, double frequency_hz) {
  const std::scoped_lock lock(mutex_);
  get_nominal_tuning(direction, channel).dsp_hz = frequency_hz;
}

void Board::set_gain(Direction direction, int channel, double gain_db) {
  const std::scoped_lock lock(mutex_);
  get_nominal_tuning(direction, channel).gain_db =
      gain_db + (direction == Direction::rx ? profile_.rx : profile_.tx).gain_offset_db;
}

TuningState Board::get_tuning(Direction direction, std::size_t channel) {
  if (shared_memory_) {
    shared_memory_->get_ring(get_node_id(direction, channel)).get_state().slip_s =
        1e-9 * fault_injector_.get_accumulated_fault(FaultKind::cycle_slip);
  }
  const std::scoped_lock lock(mutex_);
  TuningState tuning = get_nominal_tuning(direction, channel);
  const double error = uses_shared_reference_
                           ? 1e-6 * fault_injector_.get_accumulated_fault(FaultKind::lost_lock)
                           : internal_clock_error_;
  tuning.lo_hz +=
      tuning.lo_hz * error + fault_injector_.get_accumulated_fault(FaultKind::carrier_offset);
  tuning.phase_cycles = fault_injector_.get_accumulated_fault(FaultKind::phase_jump) / 4;
  tuning.dc_offset =
      static_cast<float>(fault_injector_.get_accumulated_fault(FaultKind::dc_offset));
  return tuning;
}

void Board::set_shared_reference(bool is_shared) {
  const std::scoped_lock lock(mutex_);
  uses_shared_reference_ = is_shared;
}

bool Board::is_reference_locked() {
  const std::scoped_lock lock(mutex_);
  return fault_injector_.get_accumulated_fault(FaultKind::lost_lock) == 0 &&
         !(uses_shared_reference_ && has_free_clock());
}

void Board::set_shared_pps(bool is_shared) {
  const std::scoped_lock lock(mutex_);
  uses_shared_pps_ = is_shared;
}

double Board::get_last_pps_edge_s() const {
  const double phase_s = uses_shared_pps_ && !has_free_clock() ? 0 : internal_pps_phase_s_;
  return std::floor(get_clock().get_time_s() - phase_s) + phase_s;
}

uhd::time_spec_t Board::get_time_offset() {
  const std::scoped_lock lock(mutex_);
  if (pending_offset_ && get_clock().get_time_s() >= pending_offset_->edge_s) {
    if (profile_.latches_old_time) stale_pps_ = {pending_offset_->edge_s, time_offset_};
    time_offset_ = pending_offset_->offset;
    pending_offset_.reset();
  }
  return time_offset_ + std::round(fault_injector_.get_accumulated_fault(FaultKind::second_slip));
}

uhd::time_spec_t Board::get_time_last_pps() {
  std::unique_lock lock(mutex_);
  const double edge_s = get_last_pps_edge_s();
  lock.unlock();
  const uhd::time_spec_t offset = get_time_offset();
  lock.lock();
  return (stale_pps_ && std::abs(stale_pps_->edge_s - edge_s) < 0.5 ? stale_pps_->offset : offset) +
         edge_s;
}

void Board::set_time_now(const uhd::time_spec_t& time) {
  const std::scoped_lock lock(mutex_);
  time_offset_ = time - get_clock().get_time_s();
  pending_offset_.reset();
}

void Board::set_time_next_pps(const uhd::time_spec_t& time) {
  get_time_offset();  // Applies a pending offset whose PPS edge has passed
  const std::scoped_lock lock(mutex_);
  const double edge_s = get_last_pps_edge_s() + 1;
  pending_offset_ = {edge_s, time - edge_s};
}

bool Board::are_commands_late() {
  const std::scoped_lock lock(mutex_);
  const double now_s = get_clock().get_time_s();
  if (const double duration_s = fault_injector_.consume_transient_fault(FaultKind::late_commands);
      duration_s > 0) {
    late_until_s_ = now_s + duration_s;
  }
  return now_s < late_until_s_;
}

}  // namespace airsum::hw::virtual_usrp
