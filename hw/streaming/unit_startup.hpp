#pragma once

// The steps of a radio's start-up that do not depend on its driver. Each throws a RunError that
// names the node.

#include <memory>

#include "hw/streaming/radio_unit.hpp"

namespace airsum::hw {

/// UHD's default of 16 USB transfers overflows after a few milliseconds.
inline constexpr const char* kUhdReceiveFrameCount = "256";

/// A closed interval of values that a radio supports.
struct SupportedRange {
  double min;
  double max;
};

/// Polls `predicate`, and returns false if it is still false after `timeout_s`.
bool poll_until(double timeout_s, const std::function<bool()>& predicate);

void wait_for_reference_lock(RadioUnit& unit);

void verify_setting(const RadioUnit& unit, const char* key, double requested, double actual,
                    double tolerance);
/// The error names the nearest lower and higher rate of `supported`.
void verify_sample_rate(const RadioUnit& unit, double actual,
                        std::span<const SupportedRange> supported);
void verify_carriers(const RadioUnit& unit, double requested_hz, double rx_hz, double tx_hz);

/// A radio starts at its lowest gain, where the noise is far below one step of its ADC.
double select_initial_rx_gain_db(SupportedRange gain_db);
/// Returns the analog bandwidth that keeps adjacent channels out of the ADC, if `bandwidth_hz`
/// includes it.
std::optional<double> select_bandwidth_hz(double sample_rate, SupportedRange bandwidth_hz);
/// A capture waits for the packet with its last sample, so short packets reduce the turnaround.
std::size_t select_packet_samples(double sample_rate);
/// Estimates the sum of the transmit and receive delays of the radio `model_name`. The protocol
/// measures the remainder.
Tick estimate_delay_ticks(std::string_view model_name, double decimation);

/// Sets the same time on all `units` at one PPS edge, and verifies it.
void synchronize_time(std::span<const std::shared_ptr<RadioUnit>> units);

/// Opens, synchronises and tunes every unit of `config`, and starts streaming.
std::unique_ptr<RadioSession> open_streaming_session(
    const RadioSessionConfig& config,
    const std::function<std::shared_ptr<RadioUnit>(std::size_t unit_index)>& open_unit);

}  // namespace airsum::hw
