#pragma once

// The calibration steps, in execution order. Each depends on the preceding ones.

#include "calibration/session.hpp"
#include "core/device_id.hpp"

namespace airsum::calibration {

/// Timing of one device relative to the server.
struct LinkTiming {
  DeviceId device_id;
  phy::ClockMapping clock_mapping;  ///< Maps the server's clock to the device's
  Tick round_trip_ticks = 0;
};

/// Synchronises each device in both directions, and leaves out those for which that fails.
std::vector<LinkTiming> find_link_timings(CalibrationSession& session);
/// The same, but throws RunError if a device is missing.
std::vector<LinkTiming> synchronize_devices(CalibrationSession& session);

/// Sets each receiver to its optimal gain.
void optimize_rx_gains(CalibrationSession& session, std::span<const LinkTiming> link_timings);

/// Measures the noise floor, DC offset and image of every receiver, with all transmitters idle.
void measure_receivers(CalibrationSession& session, std::span<NodeCalibration> nodes);

/// Measures the image, LO leakage and compression of `sender_id` at other nodes' receivers.
void measure_transmitter(CalibrationSession& session, int sender_id, NodeCalibration& node);

/// Measures carrier offset, sample-clock offset and stability. Refines the frequencies in
/// `link_timings`.
void measure_oscillators(CalibrationSession& session, std::span<LinkTiming> link_timings,
                         std::span<LinkCalibration> links, double duration_ms);

/// Measures SNR, round-trip time, delay and reciprocity ratio. Returns the headroom of the
/// pilots in dB, at the receiver that has less.
double measure_link(CalibrationSession& session, const LinkTiming& link_timing, int exchange_count,
                    LinkCalibration& link);

/// Returns the mean of `values` and its standard error.
ScalarEstimate estimate_mean(std::span<const double> values);

}  // namespace airsum::calibration
