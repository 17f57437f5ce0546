#include "hw/virtual_usrp/radio_profile.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace airsum::hw::virtual_usrp {
namespace {

RadioProfile make_generic_profile() {
  return {.name = "virtual",
          .frequency_hz = {70e6, 6e9},
          .bandwidth_hz = {200e3, 250e6},
          .rx = {{-30, 90, 1}, 60, 0, {"RX2", "TX/RX"}},
          .tx = {{0, 89.75, 0.25}, 60, 0, {"TX/RX"}},
          .clock_sources = {"internal", "external"},
          .time_sources = {"internal", "external", "none"},
          .has_rx_power_reference = true,
          .settling_us = 2};
}

RadioProfile make_b210_profile() {
  return {.model = RadioModel::b210,
          .name = "B210",
          .frequency_hz = {50e6, 6e9},
          .bandwidth_hz = {200e3, 56e6},
          .rx = {{0, 76, 1}, 0, 0, {"RX2", "TX/RX"}},
          .tx = {{0, 89.75, 0.25}, 0, 0, {"TX/RX"}},
          .clock_sources = {"internal", "external", "gpsdo"},
          .time_sources = {"internal", "none", "external", "gpsdo"},
          .max_packet_samples = 2040,
          .tx_buffer_samples = 16 * 2040 + 16'000,
          .control_latency_s = 200e-6,
          .truncated_ticks = 24,
          .settling_us = 5};
}

RadioProfile make_n210_profile() {
  return {.model = RadioModel::n210,
          .name = "N210r4",
          .max_channel_count = 1,
          .master_clocks_hz = {100e6},
          .frequency_hz = {400e6, 4.4e9},
          .bandwidth_hz = {40e6, 40e6},
          .rx = {{0, 38, 0.5}, 0, 30, {"RX2", "TX/RX", "CAL"}},
          .tx = {{0, 31.5, 0.5}, 0, 40, {"TX/RX", "CAL"}},
          .clock_sources = {"internal", "external", "mimo"},
          .time_sources = {"none", "external", "_external_", "mimo"},
          .latches_old_time = true,
          .max_packet_samples = 363,
          .tx_buffer_samples = 1 << 18,
          .control_latency_s = 300e-6,
          .truncated_ticks = 10,
          .settling_us = 15};
}

RadioProfile make_x310_profile() {
  return {.model = RadioModel::x310,
          .name = "X310",
          .master_clocks_hz = {200e6, 184.32e6},
          .frequency_hz = {10e6, 6e9},
          .bandwidth_hz = {160e6, 160e6},
          .rx = {{0, 37.5, 0.5}, 0, 30, {"RX2", "TX/RX", "CAL"}},
          .tx = {{0, 31.5, 0.5}, 0, 40, {"TX/RX", "CAL"}},
          .clock_sources = {"internal", "external", "gpsdo"},
          .time_sources = {"internal", "external", "gpsdo"},
          .is_rfnoc = true,
          .has_transceiver_mode = true,
          .max_packet_samples = 1996,
          .tx_buffer_samples = 64'000,
          .control_latency_s = 100e-6,
          .truncated_ticks = 20,
          .settling_us = 10};
}

RadioProfile make_n310_profile() {
  RadioProfile profile = make_x310_profile();
  profile.model = RadioModel::n310;
  profile.name = "n310";
  profile.max_channel_count = 4;
  profile.master_clocks_hz = {125e6, 122.88e6, 153.6e6};
  profile.frequency_hz = {1e6, 6e9};
  profile.bandwidth_hz = {100e6, 100e6};
  profile.rx = {{0, 75, 0.5}, 0, 0, {"RX2", "TX/RX", "CAL", "LOCAL"}};
  profile.tx = {{0, 65, 0.5}, 0, 15, {"TX/RX"}};
  profile.time_sources.emplace_back("sfp0");
  profile.has_transceiver_mode = false;
  profile.control_latency_s = 2e-3;
  return profile;
}

RadioProfile make_x410_profile() {
  RadioProfile profile = make_n310_profile();
  profile.model = RadioModel::x410;
  profile.name = "x410";
  profile.master_clocks_hz = {245.76e6, 250e6};
  profile.frequency_hz = {1e6, 8e9};
  profile.bandwidth_hz = {400e6, 400e6};
  profile.rx = {{0, 60, 1}, 0, 10, {"RX1", "TX/RX0"}, {{"RX2", "RX1"}, {"TX/RX", "TX/RX0"}}};
  profile.tx = {{0, 60, 1}, 0, 20, {"TX/RX0"}, {{"TX/RX", "TX/RX0"}}};
  profile.clock_sources = {"internal", "mboard", "external", "gpsdo", "nsync"};
  profile.time_sources = {"internal", "external", "gpsdo"};
  profile.has_rx_power_reference = true;
  return profile;
}

/// Each factor of 2 in the decimation enables one half-band filter. A CIC filter does the rest.
int count_half_bands(const RadioProfile& profile, int decimation) {
  return std::min(std::countr_zero(static_cast<unsigned>(decimation)), profile.is_rfnoc ? 3 : 2);
}

bool is_decimation_valid(const RadioProfile& profile, int decimation) {
  const int cic_decimation = decimation >> count_half_bands(profile, decimation);
  if (profile.is_rfnoc) return cic_decimation <= 255;
  return cic_decimation <= 128 && decimation >= (profile.model == RadioModel::n210 ? 4 : 1);
}

/// The AD9361's PLL reaches whole megahertz exactly.
double tune_b210_master_clock(double requested_hz) {
  if (std::fmod(requested_hz, 1e6) == 0) return requested_hz;
  return requested_hz * (1 + (requested_hz == 23.04e6 ? 7.3e-9 : 7.8e-10));
}

RateConversion select_b210_master_clock(double sample_rate, int channel_count) {
  constexpr double kMaxDecimation = 512;
  const double max_clock_hz = 61.44e6 / channel_count;
  sample_rate = std::clamp(sample_rate, 0.22e6 / kMaxDecimation, max_clock_hz);
  auto decimation = static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::min(max_clock_hz / sample_rate, kMaxDecimation))));
  if (decimation == 2) decimation = 1;
  const double master_clock_hz = tune_b210_master_clock(sample_rate * decimation);
  return {master_clock_hz / decimation, master_clock_hz, decimation};
}

/// Returns the power of two by which a VCO of at least `min_vco_hz` is divided.
double compute_vco_divider(double frequency_hz, double min_vco_hz) {
  return std::exp2(std::max(std::ceil(std::log2(min_vco_hz / frequency_hz)), 0.0));
}

}  // namespace

std::vector<double> RadioProfile::list_sample_rates(std::optional<double> master_clock_hz) const {
  if (model == RadioModel::generic || (master_clocks_hz.empty() && !master_clock_hz)) return {};
  const double clock_hz = master_clock_hz ? *master_clock_hz : master_clocks_hz.front();
  std::vector<double> rates;
  for (int decimation = 8 * 255; decimation > 0; --decimation) {
    if (is_decimation_valid(*this, decimation)) rates.push_back(clock_hz / decimation);
  }
  return rates;
}

RateConversion RadioProfile::convert_rate(double sample_rate, std::optional<double> master_clock_hz,
                                          int channel_count) const {
  if (model == RadioModel::generic) return {std::clamp(sample_rate, 1e4, 250e6), 200e6};
  if (model == RadioModel::b210 && !master_clock_hz)
    return select_b210_master_clock(sample_rate, channel_count);
  const double clock_hz = model == RadioModel::b210
                              ? tune_b210_master_clock(master_clock_hz.value_or(0))
                              : master_clock_hz.value_or(master_clocks_hz.front());
  const double rate = std::ranges::min(list_sample_rates(clock_hz), {},
                                       [&](double other) { return std::abs(other - sample_rate); });
  return {rate, clock_hz, static_cast<int>(std::lround(clock_hz / rate))};
}

double RadioProfile::tune_synthesiser(double requested_hz) const {
  const double hz = std::clamp(requested_hz, frequency_hz.min, frequency_hz.max);
  const auto round_to = [&](double step_hz) { return std::round(hz / step_hz) * step_hz; };
  switch (model) {
    case RadioModel::b210: {
      const double step_hz = 80e6 / 8'388'593 / compute_vco_divider(hz, 6e9);
      return std::floor(hz / step_hz + 1e-4) * step_hz;
    }
    case RadioModel::n210:
      return round_to(25e6 / 4095);
    case RadioModel::x310:
      return round_to(50e6 / 4095 / compute_vco_divider(hz, 3e9));
    case RadioModel::n310:
      return round_to(2);
    case RadioModel::x410:
      return round_to(0.5);
    case RadioModel::generic:
      break;
  }
  constexpr double kGenericStepHz = 2.384185791015625;
  return frequency_hz.min + std::round((hz - frequency_hz.min) / kGenericStepHz) * kGenericStepHz;
}

Tick RadioProfile::compute_delay_ticks(const RateConversion& conversion) const {
  const int decimation = conversion.decimation;
  if (model == RadioModel::generic) return 30;
  if (model == RadioModel::n210) return 18;
  if (model == RadioModel::b210) {
    constexpr std::array<std::pair<int, Tick>, 4> kDelays{{{1, 115}, {2, 103}, {4, 80}, {8, 50}}};
    for (const auto& [max_decimation, delay_ticks] : kDelays) {
      if (decimation <= max_decimation) return delay_ticks;
    }
    return 40;
  }
  // No measurement of an N310 or X410 was found, so each is assumed to exceed an X310.
  const Tick extra_ticks = model == RadioModel::x310 ? 0 : 25;
  if (decimation <= 8) return 15 + extra_ticks;
  return (decimation <= 12 ? 45 : 50) + extra_ticks;
}

float RadioProfile::compute_droop_tap(const RateConversion& conversion) const {
  constexpr double kBandEdge = 0.39;
  constexpr int kCicOrder = 4;
  const int half_band_factor = 1 << count_half_bands(*this, conversion.decimation);
  if (conversion.decimation == half_band_factor) return 0;
  const double angle = std::numbers::pi * kBandEdge / half_band_factor;
  const double edge_gain = std::pow(std::sin(angle) / angle, kCicOrder);
  return static_cast<float>((1 - edge_gain) /
                            std::pow(2 * std::sin(std::numbers::pi * kBandEdge), 2));
}

std::optional<Tick> RadioProfile::compute_rx_buffer_ticks(std::size_t frame_count,
                                                          std::size_t packet_samples,
                                                          int channel_count) const {
  constexpr Tick kFpgaSamples = 16'000;
  if (model != RadioModel::b210) return std::nullopt;
  return kFpgaSamples + static_cast<Tick>(frame_count * packet_samples) / channel_count;
}

double RadioProfile::get_overflow_restart_s(int channel_count) const {
  if (is_rfnoc) return 0.05;
  return model == RadioModel::b210 && channel_count > 1 ? 0.01 : 0;
}

const RadioProfile& get_radio_profile(RadioModel model) {
  static const std::array profiles{make_generic_profile(), make_b210_profile(),
                                   make_n210_profile(),    make_x310_profile(),
                                   make_n310_profile(),    make_x410_profile()};
  return profiles.at(std::to_underlying(model));
}

}  // namespace airsum::hw::virtual_usrp
