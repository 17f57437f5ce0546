// The [clock], [emulator] and [fault] tables.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {

void register_emulator_settings(SettingsRegistry& registry, Settings& settings) {
  emulator::ClockSettings& clock = settings.channel.clock;
  registry.add("clock.source", clock.source, EnumType{{"shared", "free"}},
               "A common frequency and time reference for all nodes (shared), or a free-running "
               "oscillator in each (free)",
               {.synonyms = {"sync", "synchronization", "synchronisation"}});
  registry.add("clock.ppm", clock.ppm, NumberType{0, 50},
               "Maximum frequency error of a free-running oscillator. It also sets the CFO search "
               "range, on real radios too",
               {.synonyms = {"cfo", "sfo", "frequency_offset", "freq_offset", "clock_drift"}});
  registry.add("clock.allan_deviation", clock.allan_deviation, NumberType{0, 1e-7},
               "Allan deviation at 1 ms of a free-running oscillator (white FM noise)",
               {.synonyms = {"adev"}});
  registry.add("clock.random_walk_deviation", clock.random_walk_deviation, NumberType{0, 1e-8},
               "Allan deviation at 1 s of a free-running oscillator's random-walk FM noise",
               {.synonyms = {"rwfm", "frequency_walk"}});
  registry.add("clock.warmup_ppm", clock.warmup_ppm, NumberType{0, 2},
               "Maximum frequency change of a free-running oscillator during its warm-up",
               {.synonyms = {"thermal_drift", "temperature_drift"}});
  registry.add("clock.warmup_s", clock.warmup_s, NumberType{0.1, 1e5},
               "Time constant of the warm-up");
  registry.add("clock.wander_deg", clock.wander_deg, NumberType{0, 10},
               "RMS of each node's slow phase wander on a shared reference",
               {.synonyms = {"phase_drift"}});
  registry.add("clock.wander_s", clock.wander_s, NumberType{1e-3, 1e5},
               "Interval between independent samples of the phase wander");
  registry.add("clock.jitter_deg", clock.jitter_deg, NumberType{0, 15},
               "RMS phase jitter of each node", {.synonyms = {"phase_noise", "phase_jitter"}});
  registry.add("clock.jitter_us", clock.jitter_us, NumberType{1, 1e6},
               "Interval between independent samples of the phase jitter");
  registry.add("clock.timing_ns", clock.timing_ns, NumberType{0, 1e5},
               "Maximum timing offset of a node",
               {.synonyms = {"timing_offset", "time_offset", "sto"}});

  emulator::FrontEndSettings& front_end = settings.channel.front_end;
  registry.add("emulator.chain_phases", front_end.chain_phases, BooleanType{},
               "Whether each transmit and receive chain has a random phase, redrawn at each retune "
               "and receive gain change",
               {.synonyms = {"phase_offset"}});
  registry.add("emulator.gain_mismatch_db", front_end.gain_mismatch_db, NumberType{0, 10},
               "RMS gain mismatch between a device's downlink and uplink");
  registry.add("emulator.converter_bits", front_end.converter_bits, IntegerType{6, 24},
               "Resolution of the DAC and the ADC", {.synonyms = {"adc_bits", "dac_bits"}});
  registry.add("emulator.image_dbc", front_end.image_dbc, NumberType{-200, -10},
               "Image level of each mixer (IQ imbalance)",
               {.synonyms = {"iq_imbalance", "image_rejection"}});
  registry.add("emulator.leakage_dbc", front_end.leakage_dbc, NumberType{-200, 0},
               "LO leakage of each mixer, relative to a signal at -12 dBFS",
               {.synonyms = {"lo_leakage", "dc_offset"}});
  registry.add("emulator.amplifier_limit_dbfs", front_end.amplifier_limit_dbfs,
               NumberType{-12, 100},
               "Saturation level of the power amplifier; peak power is -12 dBFS",
               {.synonyms = {"saturation", "clipping", "p1db"}});
  registry.add("emulator.half_duplex", front_end.half_duplex, BooleanType{},
               "Whether a node receives only noise while it transmits",
               {.synonyms = {"full_duplex"}});
  registry.add(
      "emulator.host_lead_ms", settings.host_lead_ms, NumberType{0, 1000},
      "Minimum time between queueing a burst and its start; a later burst loses its first samples",
      {.synonyms = {"host_latency"}});
  registry.add("emulator.radio_model", settings.virtual_usrp.radio_model, make_radio_model_type(),
               "USRP model whose ranges, names, delays and filters a virtual USRP has",
               {.scope = Scope::host, .synonyms = {"usrp_model", "product"}});
  registry.add("emulator.amplifier_settling_us", settings.virtual_usrp.amplifier_settling_us,
               NumberType{0, 1000},
               "Time constant of a virtual USRP's amplifier at the start of a burst. Auto: that of "
               "emulator.radio_model",
               {.scope = Scope::host, .synonyms = {"transient"}});
  registry.add("emulator.air", settings.virtual_usrp.air, IdentifierType{},
               "Instance name of the channel emulator that `airsum air` runs",
               {.scope = Scope::host});
  registry.add("emulator.slow_motion", settings.virtual_usrp.slow_motion, NumberType{1, 1000},
               "Factor by which virtual USRPs run slower than real time",
               {.scope = Scope::host, .synonyms = {"time_scale", "slowdown"}});

  hw::virtual_usrp::FaultConfig& fault = settings.virtual_usrp.fault;
  registry.add(
      "fault.kind", fault.kind,
      EnumType{{"none", "late-head", "underflow", "overflow", "lost-packet", "dropped-commands",
                "late-commands", "send-hang", "recv-hang", "cycle-slip", "second-slip",
                "phase-jump", "carrier-offset", "tx-delay", "dc-offset", "lost-lock"}},
      "Fault to inject into a virtual USRP",
      {.scope = Scope::host, .synonyms = {"fault_type", "fault_injection"}});
  registry.add("fault.node", fault.node, IntegerType{0, phy::kMaxDevices},
               "Node that has the fault; 0 is the server", {.scope = Scope::host});
  registry.add("fault.after_bursts", fault.after_bursts, IntegerType{0, 1'000'000'000},
               "Bursts that the node transmits before the fault is first triggered",
               {.scope = Scope::host});
  registry.add("fault.every_bursts", fault.every_bursts, IntegerType{0, 1'000'000'000},
               "Bursts between repetitions of the fault; 0 triggers it once",
               {.scope = Scope::host});
  registry.add(
      "fault.size", fault.size, NumberType{-1e6, 1e6},
      "Magnitude of the fault, in the unit of its kind. Auto: the value in docs/virtual-usrp.md",
      {.scope = Scope::host});
}

}  // namespace airsum::config
