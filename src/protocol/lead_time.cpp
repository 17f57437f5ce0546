#include "protocol/lead_time.hpp"

#include <algorithm>
#include <span>

namespace airsum::protocol {
namespace {

constexpr double kMaxLeadS = 0.25;
constexpr double kLeadQuantile = 0.95;
/// The percentile covers this much radio time, or kMinWindowSize attempts if that is longer.
constexpr double kWindowS = 2;
constexpr std::size_t kMinWindowSize = 16;
/// A required lead above this multiple of the median is a stall.
constexpr Tick kStallFactor = 4;
/// Applied to the latency, for the 5% of attempts above the percentile.
constexpr double kLatencyMargin = 1.5;

Tick select_quantile(std::span<Tick> values, double quantile) {
  const auto nth = values.begin() + std::lround(quantile * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, nth);
  return *nth;
}

}  // namespace

Tick compute_required_lead(const ProtocolSettings& settings, Tick lead_ticks,
                           std::optional<Tick> slack_ticks) {
  if (!settings.is_lead_adaptive || !slack_ticks) return 0;
  return settings.lead_ticks + std::max<Tick>(lead_ticks - *slack_ticks, 0);
}

LeadTimeController::LeadTimeController(const ProtocolSettings& settings)
    : is_adaptive_(settings.is_lead_adaptive),
      min_ticks_(settings.lead_ticks),
      max_ticks_(std::max<Tick>(min_ticks_, std::llround(kMaxLeadS * settings.sample_rate))),
      window_ticks_(std::llround(kWindowS * settings.sample_rate)),
      lead_ticks_(is_adaptive_ ? std::min(2 * min_ticks_, max_ticks_) : min_ticks_) {
  // The initial lead is the median until measurements outnumber it.
  history_.fill({0, lead_ticks_});
}

Tick LeadTimeController::get_lead_ticks(int late_count) const {
  if (!is_adaptive_) return lead_ticks_;
  Tick lead_ticks = lead_ticks_ << std::min(late_count, 16);
  // Two late attempts in a row indicate a slower host, which doubling may not reach in time.
  if (late_count > 1) {
    const Tick required_ticks = std::min(get_recent_measurement(0).required_ticks,
                                         get_recent_measurement(1).required_ticks);
    lead_ticks = std::max(lead_ticks, required_ticks + required_ticks / 4);
  }
  return std::min(lead_ticks, max_ticks_);
}

void LeadTimeController::add_measurement(Tick now, Tick lead_ticks, Tick required_ticks,
                                         bool is_late) {
  if (!is_adaptive_) return;
  // A delay after the burst was queued shows only in the radio's report that it was late.
  if (is_late) required_ticks = std::max(required_ticks, lead_ticks + lead_ticks / 4);
  if (required_ticks == 0) return;
  history_[measurement_count_++ % kHistorySize] = {
      now, std::clamp(required_ticks, min_ticks_, max_ticks_)};

  std::array<Tick, kHistorySize> values;
  std::ranges::transform(history_, values.begin(), &Measurement::required_ticks);
  const Tick median = select_quantile(values, 0.5);
  std::size_t window_size = 0;
  for (std::size_t age = 0; age < std::min(measurement_count_, kHistorySize); ++age) {
    const auto [tick, ticks] = get_recent_measurement(age);
    const bool is_recent = age < kMinWindowSize || std::abs(now - tick) < window_ticks_;
    if (is_recent && ticks <= kStallFactor * median) values[window_size++] = ticks;
  }
  if (window_size == 0) return;
  const Tick latency_ticks =
      select_quantile(std::span(values).first(window_size), kLeadQuantile) - min_ticks_;
  lead_ticks_ = std::clamp<Tick>(
      min_ticks_ + std::llround(kLatencyMargin * static_cast<double>(latency_ticks)), median,
      max_ticks_);
}

}  // namespace airsum::protocol
