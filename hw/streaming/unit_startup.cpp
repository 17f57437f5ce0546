#include "hw/streaming/unit_startup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/host_clock.hpp"
#include "hw/streaming/streaming_session.hpp"

namespace airsum::hw {
namespace {

using namespace std::chrono_literals;

double read_time_s(RadioUnit& unit) {
  Tick ticks = 0;
  unit.call_or_throw([&] { ticks = unit.read_time_ticks(); });
  return static_cast<double>(ticks) / unit.get_sample_rate();
}

double read_last_pps_s(RadioUnit& unit) {
  double time_s = 0;
  unit.call_or_throw([&] { time_s = unit.read_last_pps_s(); });
  return time_s;
}

void wait_for_pps_edge(RadioUnit& unit) {
  const double last_edge_s = read_last_pps_s(unit);
  const double deadline_s = read_time_s(unit) + 1.5;
  for (double previous_s = -1;; std::this_thread::sleep_for(10ms)) {
    // Read the time before the PPS register, because the edge may set the time.
    const double now_s = read_time_s(unit);
    if (read_last_pps_s(unit) != last_edge_s) break;
    if (now_s > deadline_s || now_s == previous_s) {
      unit.throw_error(fmt::format("no PPS edge from radio.time_source='{}'; check the PPS cable",
                                   unit.get_config().time_source));
    }
    previous_s = now_s;
  }
  std::this_thread::sleep_for(20ms);
}

}  // namespace

bool poll_until(double timeout_s, const std::function<bool()>& predicate) {
  const auto deadline = make_deadline(timeout_s);
  for (; !predicate(); std::this_thread::sleep_for(10ms)) {
    if (HostClock::now() > deadline) return false;
  }
  return true;
}

void wait_for_reference_lock(RadioUnit& unit) {
  // Some radios take several seconds to lock to a reference.
  constexpr double kTimeoutS = 10;
  if (poll_until(kTimeoutS, [&] { return unit.is_reference_locked(); })) return;
  unit.throw_error(fmt::format(
      "it does not lock to its {} reference; check the 10 MHz cable and its level. A B2xx with a "
      "GPSDO fitted cannot use an external reference",
      unit.get_config().clock_source));
}

void verify_setting(const RadioUnit& unit, const char* key, double requested, double actual,
                    double tolerance) {
  if (std::abs(actual - requested) <= tolerance) return;
  unit.throw_error(fmt::format("{} is {:.10g}, but the nearest supported value is {:.10g}", key,
                               requested, actual));
}

void verify_sample_rate(const RadioUnit& unit, double actual,
                        std::span<const SupportedRange> supported) {
  const double requested = unit.get_session_config().sample_rate;
  if (std::abs(actual / requested - 1) <= kMaxSampleRateError) return;
  double lower = 0;
  double higher = std::numeric_limits<double>::infinity();
  for (const auto [min, max] : supported) {
    if (max < requested) lower = std::max(lower, max);
    if (min > requested) higher = std::min(higher, min);
  }
  if (lower == 0 || std::isinf(higher))
    return verify_setting(unit, "phy.sample_rate", requested, actual, 0);
  unit.throw_error(fmt::format(
      "phy.sample_rate is {:.10g}, which its master clock cannot reach; the nearest rates are "
      "{:.10g} and {:.10g}",
      requested, lower, higher));
}

void verify_carriers(const RadioUnit& unit, double requested_hz, double rx_hz, double tx_hz) {
  // The synthesiser's step can leave an error of a few kilohertz. More means a wrong channel.
  verify_setting(unit, "radio.frequency_hz", requested_hz, rx_hz, 20e3);
  if (is_same_carrier(rx_hz, tx_hz)) return;
  unit.throw_error(fmt::format("it receives at {:.2f} Hz but transmits at {:.2f} Hz; {}", rx_hz,
                               tx_hz, kCommonCarrierAdvice));
}

double select_initial_rx_gain_db(SupportedRange gain_db) {
  return std::lerp(gain_db.min, gain_db.max, 0.75);
}

std::optional<double> select_bandwidth_hz(double sample_rate, SupportedRange bandwidth_hz) {
  const double target_hz = std::max(1.5 * sample_rate, bandwidth_hz.min);
  return target_hz < bandwidth_hz.max ? std::optional(target_hz) : std::nullopt;
}

std::size_t select_packet_samples(double sample_rate) {
  constexpr double kPacketDurationS = 400e-6;
  return std::max<std::size_t>(std::lround(sample_rate * kPacketDurationS), 64);
}

// Published values are 15 to 50 ticks, except for a B2xx at a low decimation, where the AD9361's
// filters make them 80 to 115.
Tick estimate_delay_ticks(std::string_view model_name, double decimation) {
  return model_name.starts_with("B2") && decimation < 4.5 ? 96 : 40;
}

void synchronize_time(std::span<const std::shared_ptr<RadioUnit>> units) {
  // Starting just after an edge leaves a whole second to configure all radios.
  RadioUnit& reference = *units.front();
  wait_for_pps_edge(reference);
  // No radio has latched this time before, so a radio with no PPS fails the verification.
  double epoch_s = 0;
  for (const auto& unit : units) epoch_s = std::max(epoch_s, std::floor(read_time_s(*unit)) + 10);
  for (const auto& unit : units) unit->call_or_throw([&] { unit->set_time_next_pps(epoch_s); });
  wait_for_pps_edge(reference);
  const auto has_latched_epoch = [&](const std::shared_ptr<RadioUnit>& unit) {
    return read_last_pps_s(*unit) > epoch_s - 0.5;
  };
  // At the edge that sets its time, an N2x0 latches the old time.
  if (!std::ranges::all_of(units, has_latched_epoch)) wait_for_pps_edge(reference);
  for (const auto& unit : units) {
    const double lower_bound_s = read_time_s(reference);
    const double time_s = read_time_s(*unit);
    const double upper_bound_s = read_time_s(reference);
    const double tolerance_s = 1e-6 + 1 / unit->get_sample_rate();
    if (has_latched_epoch(unit) && time_s > lower_bound_s - tolerance_s &&
        time_s < upper_bound_s + tolerance_s)
      continue;
    unit->throw_error(fmt::format(
        "its time is {:+.6f} s from that of {} after a PPS edge; they need the same PPS",
        time_s - lower_bound_s, format_node_name(reference.get_first_node_id())));
  }
}

std::unique_ptr<RadioSession> open_streaming_session(
    const RadioSessionConfig& config,
    const std::function<std::shared_ptr<RadioUnit>(std::size_t unit_index)>& open_unit) {
  std::vector<std::shared_ptr<RadioUnit>> units;
  units.reserve(config.units.size());
  while (units.size() < config.units.size()) units.push_back(open_unit(units.size()));
  if (config.has_common_pps) synchronize_time(units);
  for (const auto& unit : units) unit->call_or_throw([&] { unit->tune_channels(); });
  return start_streaming_session(units);
}

}  // namespace airsum::hw
