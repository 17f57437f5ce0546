#pragma once

// What distinguishes the USRP models. docs/virtual-usrp.md lists the values and their sources.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace airsum::hw::virtual_usrp {

enum class RadioModel : std::uint8_t { generic, b210, n210, x310, n310, x410 };

inline constexpr std::array kRadioModelNames{"generic", "b210", "n210", "x310", "n310", "x410"};

struct ValueRange {
  double min;
  double max;
  double step = 0;
};

/// One direction of a channel.
struct ChainProfile {
  ValueRange gain_db;
  double initial_gain_db = 0;
  /// Added to a gain setting, it gives the gain of emulator::FrontEnd.
  double gain_offset_db = 0;
  std::vector<std::string> antennas;
  /// Names that are accepted, and read back as the second of the pair.
  std::vector<std::pair<std::string, std::string>> antenna_aliases{};
};

/// The digital down- and up-converters at one sample rate.
struct RateConversion {
  double sample_rate = 0;
  double master_clock_hz = 0;
  int decimation = 1;
};

struct RadioProfile {
  RadioModel model = RadioModel::generic;
  std::string name;
  int max_channel_count = 2;
  /// The first is the default. Empty if the master clock is continuously adjustable.
  std::vector<double> master_clocks_hz{};
  ValueRange frequency_hz{};
  ValueRange bandwidth_hz{};
  ChainProfile rx{};
  ChainProfile tx{};
  std::vector<std::string> clock_sources{};
  std::vector<std::string> time_sources{};
  bool is_rfnoc = false;  ///< Selecting a missing reference throws
  /// The PPS edge that sets the time latches the time before it.
  bool latches_old_time = false;
  bool has_rx_power_reference = false;
  /// The daughterboard has the property xcvr_mode, whose default has a longer transient.
  bool has_transceiver_mode = false;
  std::size_t max_packet_samples = 2000;
  std::optional<std::size_t> tx_buffer_samples{};
  double control_latency_s = 0;
  Tick truncated_ticks = 0;  ///< Still in the filters at the end of a burst
  double settling_us = 0;    ///< The time constant of the amplifier

  /// Returns every reachable rate in ascending order, or nothing if they are continuous.
  [[nodiscard]] std::vector<double> list_sample_rates(std::optional<double> master_clock_hz) const;
  /// Returns the reachable rate that is nearest to `sample_rate`.
  [[nodiscard]] RateConversion convert_rate(double sample_rate,
                                            std::optional<double> master_clock_hz,
                                            int channel_count) const;
  /// Returns the frequency that the synthesiser reaches.
  [[nodiscard]] double tune_synthesiser(double requested_hz) const;
  /// The sum over both directions.
  [[nodiscard]] Tick compute_delay_ticks(const RateConversion& conversion) const;
  /// Returns the outer tap of the symmetric 3-tap filter that has the droop of one direction.
  [[nodiscard]] float compute_droop_tap(const RateConversion& conversion) const;
  /// Returns nullopt if only the emulator's history limits the samples that can wait for the host.
  [[nodiscard]] std::optional<Tick> compute_rx_buffer_ticks(std::size_t frame_count,
                                                            std::size_t packet_samples,
                                                            int channel_count) const;
  [[nodiscard]] double get_overflow_restart_s(int channel_count) const;
};

const RadioProfile& get_radio_profile(RadioModel model);

}  // namespace airsum::hw::virtual_usrp
