#include "protocol/feedback/power_control.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "protocol/link_adaptation.hpp"

namespace airsum::protocol {
namespace {

/// Sets what unequal weights do to a mean of independent gradients.
void estimate_bias(std::span<const control::Metric> metrics, std::span<const double> amplitudes,
                   PowerAllocation& allocation) {
  const double exact_weight = 1 / static_cast<double>(metrics.size());
  double exact_power = 0;
  double power = 0;
  for (const auto [metric, amplitude] : std::views::zip(metrics, amplitudes)) {
    const double weight = amplitude / allocation.divisor;
    allocation.bias_variance += std::pow(metric.rms * (weight - exact_weight), 2);
    exact_power += std::pow(metric.rms * exact_weight, 2);
    power += std::pow(metric.rms * weight, 2);
  }
  if (power > 0) allocation.power_gain = power / exact_power;
}

}  // namespace

PowerControlServer::PowerControlServer(ServerContext& context)
    : context_(context),
      scheme_(select_feedback_scheme(context.settings)),
      receiver_(scheme_.make_receiver()),
      controller_(context.settings.power),
      payload_duration_s_(
          static_cast<double>(context.settings.get_payload_layout().get_symbol_count()) *
          context.numerology.get_symbol_length() / context.settings.sample_rate),
      numerology_(context.numerology),
      packet_codec_(numerology_) {}

void PowerControlServer::begin_attempt(const ChannelState& channel) {
  if (std::exchange(numerology_, channel.format.numerology) != numerology_)
    packet_codec_ = phy::PacketCodec(numerology_);
  noise_power_ = channel.noise.active_band;
  reference_gain_db_ = amplitude_to_db(kTargetAmplitudeFactor * channel.weakest_gain);
  rx_gain_db_ = context_.get_rx_gain_db();
  next_request_ = {};
  next_request_.window =
      last_level_db_ ? control::SlotWindow::make_centered(*last_level_db_ + reference_gain_db_,
                                                          context_.settings.timer_step_db)
                     : control::SlotWindow::make_coarse();
  is_timer_pending_ = false;
  allocation_.reset();
  if (!scheme_.is_per_device) return;
  Archive archive;
  archive(controller_);
  initial_rule_state_ = archive.release_bytes();
  initial_fading_estimator_ = fading_estimator_;
}

TimerRequest PowerControlServer::request_timer() {
  is_timer_pending_ = true;
  if (scheme_.is_sequential && next_request_.search_step == 0)
    next_request_.backoff_scale_db =
        backoff_scale_.get_rms_db().transform([&](double db) { return db + rx_gain_db_; });
  ++next_request_.id;
  return next_request_;
}

TimerResult PowerControlServer::receive_timer(RoundState& round, const TimerRequest& request,
                                              double target_rx_amplitude,
                                              std::span<const phy::Spectrum> symbols) {
  is_timer_pending_ = false;
  const TimerResult result = receiver_->receive_timer(
      {{context_.settings, numerology_, packet_codec_, round.id, request, target_rx_amplitude},
       round.participants,
       symbols,
       context_.diagnostics},
      metrics_);
  round.collision_count += result.has_collision ? 1 : 0;
  next_request_.window = result.next_window.value_or(next_request_.window);
  next_request_.had_collision = result.has_collision;
  next_request_.search_step =
      scheme_.is_sequential && !result.is_complete ? request.search_step + 1 : 0;
  if (!result.is_complete) return result;

  if (!allocation_ && result.min_cap_db) {
    last_level_db_ = *result.min_cap_db - reference_gain_db_;
    backoff_scale_.add_winner(*result.min_cap_db - rx_gain_db_, round.get_participant_count());
  }
  // The same slot of another window may differ by rounding.
  const auto is_same_metric = [](const control::Metric& a, const control::Metric& b) {
    return std::abs(a.gain - b.gain) <= 1e-9 * b.gain && std::abs(a.rms - b.rms) <= 1e-9 * b.rms;
  };
  if (!allocation_ || !std::ranges::equal(metrics_, allocated_metrics_, is_same_metric))
    allocate_power(request.id);
  return result;
}

void PowerControlServer::allocate_power(std::uint16_t timer_id) {
  controller_.devices = allocated_metrics_ = metrics_;
  control::Scene scene{
      .devices = {},
      .noise = noise_power_ / 2,
      .peak_j = payload_duration_s_ * dbm_to_watts(context_.settings.power.max_dbm)};
  if (scheme_.is_per_device) {
    if (allocation_) {
      Archive archive(initial_rule_state_);
      archive(controller_);
    }
    fading_estimator_ = initial_fading_estimator_;
    fading_estimator_.update(controller_.devices, db_to_power(rx_gain_db_), scene);
  }
  const double divisor = controller_.allocate(scene);

  const std::span amplitudes = controller_.get_amplitudes();
  const double common_level = std::ranges::max(amplitudes);
  grants_.resize(scheme_.is_per_device ? amplitudes.size() : 1);
  PowerAllocation allocation{.timer_id = timer_id,
                             .divisor = divisor,
                             .total_weight = controller_.compute_total_weight(divisor)};
  double granted_sum = 0;
  for (std::size_t index = 0; index < amplitudes.size(); ++index) {
    Grant& grant = grants_[index % grants_.size()];
    const double level = grants_.size() > 1 ? amplitudes[index] : common_level;
    // The offset keeps a level that is exactly on a step from being rounded to the step below.
    grant = Grant::from_level_db(timer_id, amplitude_to_db(level) + 1e-9);
    granted_sum += std::min(amplitudes[index], grant.get_level());
  }
  if (scheme_.provided_feedback != control::RequiredFeedback::least && std::isfinite(divisor))
    estimate_bias(metrics_, amplitudes, allocation);
  // The divisor is rescaled for the quantisation of the grants.
  const double requested_sum = std::reduce(amplitudes.begin(), amplitudes.end());
  if (requested_sum > 0)
    allocation.divisor = granted_sum / (std::isfinite(divisor) ? requested_sum / divisor : 1);
  allocation_ = allocation;
}

void PowerControlServer::append_grants(AttemptId id, const DownlinkLayout& downlink) {
  const phy::Numerology& numerology = context_.numerology;
  phy::Transceiver& transceiver = context_.transceiver;
  transceiver.append_repeated_symbol(
      phy::get_pilot(numerology, 0), numerology.get_cp_length(),
      numerology.get_repeated_symbol_ticks(downlink.grant_pilot_periods));
  for (const Grant& grant : grants_) {
    transceiver.append_repeated_symbol(
        context_.packet_codec.encode(grant.to_packet(id)), numerology.get_cp_length(),
        numerology.get_repeated_symbol_ticks(downlink.grant_periods));
  }
}

void PowerControlServer::serialize_power_rule(Archive& archive) {
  archive(controller_);
  if (archive.has_format(2)) {
    archive(fading_estimator_);
  } else {
    // Format 1 has one mean power for all devices and its count, which the estimator cannot use.
    double unused = 0;
    archive(unused, unused);
  }
}

PowerControlDevice::PowerControlDevice(DeviceContext& context)
    : context_(context),
      transmitter_(select_feedback_scheme(context.settings).make_transmitter()),
      numerology_(context.numerology),
      packet_codec_(numerology_),
      downlink_response_(numerology_, 1) {}

void PowerControlDevice::begin_attempt(const phy::Numerology& numerology) {
  if (std::exchange(numerology_, numerology) != numerology)
    packet_codec_ = phy::PacketCodec(numerology);
  downlink_response_.fill(1);
  timers_.clear();
  levels_.clear();
}

TimerSymbols PowerControlDevice::make_timer(const TimerRequest& request, double target_rx_amplitude,
                                            const control::Metric& metric) {
  constexpr double kHeadroomDb = 3;
  const DeviceTimer timer{{context_.settings, numerology_, packet_codec_, context_.attempt.id,
                           request, target_rx_amplitude},
                          context_.attempt.participant_index,
                          metric};
  TimerSymbols symbols;
  transmitter_->make_symbols(timer, symbols);
  timers_.push_back(
      {request.id, transmitter_->get_level_limit(timer),
       transmitter_->is_level_at_min_cap(timer) ? metric.cap() / db_to_amplitude(kHeadroomDb) : 0});
  return symbols;
}

void PowerControlDevice::receive_grant(const FrameSchedule& schedule,
                                       const DownlinkLayout& downlink) {
  const phy::Numerology& numerology = context_.numerology;
  const phy::ChannelEstimate estimate = phy::estimate_channel(
      numerology, context_.receive_symbol(schedule.get_grant_start(), downlink.grant_pilot_periods),
      phy::get_pilot(numerology, 0));
  const int packet_index = context_.attempt.participant_index % downlink.grant_packet_count;
  const phy::Spectrum rx_packet =
      context_.receive_symbol(schedule.get_packet_start(packet_index), downlink.grant_periods);
  auto packet = context_.packet_codec.decode(rx_packet, estimate.response);
  if (packet) {
    downlink_response_ = estimate.response;
  } else {
    // Interference may have hit only the pilot.
    packet = context_.packet_codec.decode(rx_packet, downlink_response_);
  }
  const auto grant = packet ? Grant::from_packet(*packet, context_.attempt.id) : std::nullopt;
  if (!grant || timers_.empty() || find_level(grant->timer_id)) return;
  // A grant is repeated only while the metrics stay the same, so the last timer can stand for one
  // that has left the history.
  const auto match = std::ranges::find(timers_, grant->timer_id, &SentTimer::id);
  const SentTimer& timer = match == timers_.end() ? timers_.back() : *match;
  levels_.push_back({grant->timer_id, std::min(grant->get_level(), timer.level_limit),
                     grant->get_level() < timer.max_expected_level});
}

std::optional<PowerControlDevice::Level> PowerControlDevice::find_level(
    std::uint16_t timer_id) const {
  const auto level = std::ranges::find(levels_, timer_id, &Level::timer_id);
  return level == levels_.end() ? std::nullopt : std::optional(*level);
}

}  // namespace airsum::protocol
