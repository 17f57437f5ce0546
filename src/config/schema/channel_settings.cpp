// The [channel] table.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {

void register_channel_settings(SettingsRegistry& registry, Settings& settings) {
  emulator::LinkBudget& budget = settings.link_budget;
  emulator::FadingSettings& fading = settings.channel.fading;
  registry.add(
      "channel.snr_db", budget.snr_db, NumberType{kMinSnrDb, kMaxSnrDb},
      "Mean SNR per subcarrier (omega) at the server, from one device at peak power. Auto: from "
      "power, path loss and noise",
      {.synonyms = {"snr", "sinr", "omega", "esn0", "ebn0", "ebno", "signal_to_noise_ratio"}});
  registry.add(
      "channel.noise_dbm", budget.noise_dbm, NumberType{-200, 0},
      "Noise power in the active subcarriers",
      {.synonyms = {"noise", "noise_power", "noise_floor", "noise_voltage", "awgn", "n0"}});
  registry.add("channel.distance_m", budget.distance_m, NumberType{0.01, 1e6},
               "Distance from the server to device 1");
  registry.add("channel.farthest_m", settings.farthest_m, NumberType{0.01, 1e6},
               "Distance to device K; the other devices are evenly spaced in between. "
               "channel.snr_db applies to device 1. Auto: channel.distance_m",
               {.synonyms = {"max_distance", "cell_radius", "radius"}});
  registry.add("channel.distances_m", budget.distances_m,
               NumberListType{"distances", {{0.01, 1e6}}},
               "Distance to each device, instead of channel.distance_m and channel.farthest_m. "
               "channel.snr_db applies to the nearest device");
  registry.add("channel.path_loss_exponent", budget.path_loss_exponent, NumberType{0, 10},
               "Distance exponent of the path loss", {.synonyms = {"path_loss"}});
  registry.add("channel.gain_at_1m_db", budget.gain_at_1m_db, NumberType{-200, 0},
               "Path gain at the reference distance of 1 m", {.synonyms = {"reference_loss"}});
  registry.add("channel.frequency_exponent", budget.frequency_exponent, NumberType{0, 10},
               "Exponent of the carrier frequency in GHz in the path loss, as in the ABG model");
  registry.add("channel.fading", fading.kind, EnumType{{"rayleigh", "none", "rician", "nakagami"}},
               "Fading distribution; none is a single path with unit gain and random phase",
               {.synonyms = {"channel_model", "fading_model", "rayleigh"}});
  registry.add("channel.profile", fading.profile,
               EnumType{{"exponential", "tdl-a", "tdl-b", "tdl-c", "tdl-d", "tdl-e"}},
               "Power delay profile, scaled by channel.delay_spread_ns. The TDL profiles are those "
               "of 3GPP TR 38.901; D and E have a line-of-sight path",
               {.synonyms = {"tdl", "pdp", "delay_profile"}});
  registry.add("channel.delay_spread_ns", fading.delay_spread_ns, NumberType{0, 1e5},
               "RMS delay spread of the power delay profile; 0 is flat fading. The "
               "model link is always flat",
               {.synonyms = {"multipath", "taps", "num_taps", "rms_delay_spread"}});
  registry.add("channel.rician_k_db", fading.rician_k_db, NumberType{-30, 60},
               "Rician K-factor: line-of-sight power relative to scattered power",
               {.synonyms = {"k_factor", "los"}});
  registry.add("channel.nakagami_m", fading.nakagami_m, NumberType{0.5, 100},
               "Nakagami shape parameter of each path; 1 is Rayleigh");
  registry.add("channel.doppler_hz", settings.doppler_hz, NumberType{0, 1e4},
               "Doppler frequency. Above 0 the fading varies with air time. At 0 it is redrawn "
               "each round (block fading), or is static on uhd. Auto: 0.2 on uhd, otherwise 0",
               {.synonyms = {"max_doppler", "doppler_freq", "doppler_shift", "velocity", "speed",
                             "mobility", "coherence_time"}});
  registry.add("channel.trace", settings.trace.path, PathType{},
               "A complex .npy array of path gains, [time, device, server antenna, path], which "
               "replaces the fading. A total power of 1 gives channel.snr_db",
               {.scope = Scope::run, .synonyms = {"cir", "impulse_response"}});
  registry.add("channel.trace_interval_ms", settings.trace.interval_ms, NumberType{1e-3, 1e6},
               "Time between the rows of channel.trace");
  registry.add("channel.trace_delays_ns", settings.trace.delays_ns,
               NumberListType{"delays", {{0, 1e6}}, false, 0, TraceSettings::kMaxPaths},
               "Delay of each path of channel.trace; may be empty for one path");
}

}  // namespace airsum::config
