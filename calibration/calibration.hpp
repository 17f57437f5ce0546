#pragma once

// Calibration data of a testbed. docs/calibration.md defines each value.

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "phy/spectrum.hpp"

namespace airsum::calibration {

/// `uncertainty` is one standard deviation.
struct ScalarEstimate {
  double value = 0;
  double uncertainty = 0;
};

struct ComplexEstimate {
  std::complex<double> value;
  double uncertainty = 0;
};

/// Mixer model: y = x + image conj(x) + offset.
struct IqImpairments {
  ComplexEstimate image;
  ComplexEstimate offset;
};

/// RMS variation of a device's channel over `lead_ms`, after removing a constant carrier offset.
struct ChannelStability {
  double lead_ms = 0;
  ScalarEstimate phase_deg;
  ScalarEstimate gain_db;
};

/// Ratio of the uplink response to the downlink response on each subcarrier.
struct ReciprocityEstimate {
  std::vector<Sample> values;  ///< One per active subcarrier
  double uncertainty = 0;      ///< Relative

  [[nodiscard]] phy::Spectrum to_spectrum() const {
    phy::Spectrum spectrum(values.size());
    std::ranges::copy(values, spectrum.begin());
    return spectrum;
  }
};

/// Measurements of the link between one device and the server.
struct LinkCalibration {
  ScalarEstimate snr_db;
  double effective_snr_db = 0;  ///< SNR of the flat channel with the same inversion power
  double null_error = 0;        ///< Residual error on subcarriers too weak to invert
  ScalarEstimate round_trip_ns;
  ScalarEstimate carrier_hz;
  ScalarEstimate clock_ppm;
  std::vector<ChannelStability> stability;
  double doppler_hz = 0;  ///< From the changes of the magnitude; 0 if they are not significant
  // Both are unset with free-running clocks.
  std::optional<ScalarEstimate> delay_ns;
  std::optional<ReciprocityEstimate> ratio;

  /// Whether the channel changes much within a calibration.
  [[nodiscard]] bool is_fading() const { return doppler_hz > 1.5; }
};

struct NodeCalibration {
  double rx_gain_db = 0;
  ScalarEstimate tx_gain_change_db;
  ScalarEstimate noise_dbfs;
  ScalarEstimate compression_db;
  double unsettled_us = 0;  ///< The start of a burst in which the amplifier is still settling
  IqImpairments tx;
  IqImpairments rx;
  std::optional<LinkCalibration> link;  ///< Unset for the server
};

/// Power of the tone that measures amplifier compression; it equals the peaks of an OFDM burst.
inline constexpr double kHighTonePower = 0.5;

/// The radios and settings for which a calibration is valid, as name-value pairs.
using TestbedFingerprint = std::map<std::string, std::string>;

/// Returns the key of a node's property `name` in a TestbedFingerprint.
std::string make_fingerprint_key(int node_id, const char* name);
/// Returns nullopt if that property is missing or no number.
std::optional<double> find_number(const TestbedFingerprint& fingerprint, int node_id,
                                  const char* name);

struct Calibration {
  TestbedFingerprint fingerprint;
  double air_time_s = 0;
  std::vector<NodeCalibration> nodes;  ///< Index 0 is the server
};

std::string format_calibration(const Calibration& calibration);
void write_calibration(const std::filesystem::path& path, const Calibration& calibration);
/// Throws InputError if the file is corrupt or differs from any entry of `fingerprint`. A
/// transmit gain may have moved towards the one that the calibration recommends.
Calibration read_calibration(const std::filesystem::path& path,
                             const TestbedFingerprint& fingerprint);

}  // namespace airsum::calibration
