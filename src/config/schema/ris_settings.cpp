// The [ris] table.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {

void register_ris_settings(SettingsRegistry& registry, Settings& settings) {
  constexpr int kMaxSurfaces = emulator::RisSettings::kMaxSurfaces;
  RisDriverSettings& ris = settings.ris;
  emulator::RisSettings& emulated_ris = settings.channel.ris;
  protocol::RisControlConfig& ris_control = settings.protocol.ris;
  registry.add("ris.elements", ris.elements, IntegerType{0, kMaxRisElements},
               "Elements per reconfigurable intelligent surface (RIS). 0 disables the RIS, unless "
               "ris.port is set",
               {.synonyms = {"num_elements", "irs", "irs_elements"}});
  registry.add("ris.objective", ris_control.search.objective,
               EnumType{{"soft-min", "max-min", "weighted-sum"}},
               "Objective of the RIS pattern search", {.synonyms = {"beamforming"}});
  registry.add(
      "ris.element_gain_db", emulated_ris.element_gain_db, NumberType{-100, 0},
      "Path gain of one element relative to the direct path; unused if ris.positions_m is set");
  registry.add("ris.port", ris.port, StringType{},
               "Serial port of an OpenSourceRIS panel, or emulated. Auto: the RIS is simulated",
               {.scope = Scope::host, .synonyms = {"serial_port", "tty"}});
  registry.add("ris.surfaces", ris.surfaces, IntegerType{1, kMaxSurfaces},
               "Number of surfaces. Auto: one per position, or 1",
               {.synonyms = {"num_surfaces", "num_ris"}});
  registry.add("ris.positions_m", ris.positions_m,
               NumberListType{"[x, y] pairs", {{-1e6, 1e6}, {-1e6, 1e6}}, false, 0, kMaxSurfaces},
               "Positions of the surfaces, with the server at [0, 0] and device 1 on the x axis");
  registry.add("ris.path_loss_exponent", emulated_ris.path_loss_exponent, NumberType{0, 10},
               "Path loss exponent to and from a surface that has a position");
  registry.add("ris.bits", emulated_ris.shape.phase_bits, IntegerType{1, kMaxPhaseBits},
               "Phase resolution of an element", {.synonyms = {"phase_bits"}});
  registry.add("ris.off_state", ris.off_state, BooleanType{},
               "Whether an element also has an absorbing state. Auto: true, except for a panel");
  registry.add("ris.loss_db", ris.loss_db, NumberType{0, 40},
               "Reflection loss. Auto: 3 with positions; otherwise included in ris.element_gain_db",
               {.synonyms = {"reflection_loss"}});
  registry.add("ris.phase_error_deg", emulated_ris.phase_error_deg, NumberType{0, 90},
               "RMS phase error, constant for each element and phase state");
  registry.add("ris.passes", ris_control.search.pass_count, IntegerType{1, 20},
               "Passes of the pattern search over the element groups");
  registry.add("ris.group", ris.group, IntegerType{1, kMaxRisElements},
               "Adjacent elements that share one state. Auto: 1 on model; the smallest size that "
               "gives at most 256 groups on loopback, and 32 on uhd",
               {.synonyms = {"group_size", "subarray"}});
  registry.add("ris.refresh_db", ris_control.gain_change_threshold_db, NumberType{0, 200},
               "Change of a device's gain that triggers a new RIS channel estimation");
  registry.add("ris.switch_ms", ris.switch_ms, NumberType{0, 1000},
               "Minimum time to apply a new pattern");
  registry.add("ris.timeout_s", ris.timeout_s, NumberType{0.01, 600}, "Response timeout of a panel",
               {.scope = Scope::host});
  registry.add("ris.fallback", ris.fallback, BooleanType{},
               "Whether fading and RIS paths are applied to the devices' samples in software, for "
               "a cabled testbed. Auto: true on real radios with elements and no panel",
               {.synonyms = {"software_fading"}});
}

}  // namespace airsum::config
