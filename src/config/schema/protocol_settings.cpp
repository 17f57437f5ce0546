// The [csi], [timer], [phy] and [check] tables.

#include "config/schema/settings_registry.hpp"
#include "protocol/feedback/scheme.hpp"

namespace airsum::config {
namespace {

NamedEnumType make_timer_scheme_type() {
  std::vector names = protocol::get_timer_scheme_names();
  names.emplace(names.begin() + 1, kIdealTimerName);  // After the default
  return {{names}};
}

}  // namespace

void register_protocol_settings(SettingsRegistry& registry, Settings& settings) {
  registry.add("csi.source", settings.csi_source, EnumType{{"sounding", "reciprocity"}},
               "Source of the devices' uplink channel state information: feedback from the server "
               "(sounding), or the downlink beacon (reciprocity)",
               {.synonyms = {"channel_estimation"}});
  registry.add("csi.calibration", settings.calibration_path, PathType{},
               "Calibration file from `airsum calibrate`. In a settings file, relative to that "
               "file. Auto: none",
               {.scope = Scope::host, .synonyms = {"calibration_file"}});
  registry.add("timer.scheme", settings.timer_scheme, make_timer_scheme_type(),
               "Timer-based feedback scheme with which CDA finds the minimum metric; cda-plus "
               "treats backoff as slots. Auto: ideal on the model link, otherwise slots",
               {.synonyms = {"feedback", "feedback_scheme"}});
  registry.add(
      "timer.step_db", settings.timer_step_db, NumberType{0.125, 1},
      "Width of a timer slot, and the metric resolution of backoff. Auto: 0.25, or 1 for cda-plus",
      {.synonyms = {"slot_width"}});
  registry.add("timer.map", settings.backoff.map,
               EnumType{{"staircase", "logarithmic", "proportional"}},
               "Mapping from a device's metric to its backoff time");
  registry.add("timer.windows", settings.backoff_windows, IntegerType{2, 1000},
               "Maximum backoff time, in vulnerability windows. Auto: 50, or 4 on uhd",
               {.synonyms = {"contention_window"}});
  registry.add("phy.mapping", settings.protocol.mapping, EnumType{{"real", "iq"}},
               "One value per subcarrier (real), or two (iq)", {.synonyms = {"modulation"}});
  registry.add("phy.sample_rate", settings.channel.sample_rate, NumberType{1e5, 250e6},
               "Sample rate in samples per second",
               {.synonyms = {"samp_rate", "sampling_rate", "sampling_frequency", "fs", "tx_rate",
                             "rx_rate", "radio.rate", "bandwidth", "bw"}});
  registry.add(
      "phy.fft_size", settings.protocol.frame_fft_size, IntegerType{256, phy::kMaxFftSize},
      "FFT size of the frames: 256, 512 or 1024. Auto: the smallest whose prefix of an eighth "
      "covers the measured delay spread",
      {.synonyms = {"nfft", "fft_len", "fft_length"}});
  registry.add("phy.cyclic_prefix", settings.protocol.frame_cp_length,
               IntegerType{16, phy::kMaxFftSize / 4},
               "Cyclic prefix of the frames in samples, at most a quarter of phy.fft_size. Auto: "
               "covers the measured delay spread",
               {.synonyms = {"cp", "cp_len", "cp_length", "guard_interval"}});
  registry.add("phy.precompensate", settings.protocol.uses_precompensation, BooleanType{},
               "Whether devices pre-equalise the phase of the payload; false shows the effect of "
               "omitting it",
               {.synonyms = {"precoding", "pre_equalization", "pre_equalisation"}});
  registry.add(
      "phy.floor_db", settings.protocol.min_snr_db, NumberType{-20, 40},
      "Design SNR when the weakest device's SNR is unknown: with reciprocity, and for packets",
      {.synonyms = {"min_snr", "design_snr"}});
  registry.add("check.tolerance", settings.check_tolerance, NumberType{0.01, 100},
               "Maximum relative error of a device's reference symbols, in addition to the noise. "
               "Auto: 0.25, or 0.4 with free clocks");
  registry.add("check.retries", settings.protocol.max_retries, IntegerType{0, 15},
               "Retries of a failed attempt before the round is dropped",
               {.synonyms = {"max_retries", "retransmissions", "max_attempts", "arq"}});
  registry.add("check.max_drops", settings.max_drops, IntegerType{1, 1'000'000},
               "A trial fails after this many consecutive dropped rounds",
               {.synonyms = {"max_failures"}});
}

}  // namespace airsum::config
