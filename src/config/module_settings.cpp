#include "config/module_settings.hpp"

#include "config/channel_files.hpp"
#include "config/radio_config.hpp"
#include "hw/software_fading/software_fading_emulator.hpp"

namespace airsum::config {

protocol::ProtocolSettings make_protocol_settings(const Settings& settings,
                                                  std::size_t value_count) {
  protocol::ProtocolSettings protocol = settings.protocol;
  protocol.value_count = value_count;
  protocol.power = settings.power;
  protocol.timer_step_db = settings.timer_step_db.value_or(
      control::get_required_feedback(settings.power.scheme) == control::RequiredFeedback::histogram
          ? 1
          : 0.25);
  protocol.sample_rate = settings.channel.sample_rate;
  protocol.lead_ticks =
      ms_to_ticks(settings.radio.lead_ms.value_or(0), settings.channel.sample_rate);
  protocol.pad_ticks = get_pad_ticks(settings);
  // On the digital uplink, the scheduler selects the devices.
  if (!settings.uses_digital_uplink()) protocol.min_sender_count = settings.backhaul.min_devices;
  protocol.carrier_hz = settings.channel.clock.carrier_hz;
  protocol.has_free_clocks = settings.uses_free_clocks();
  protocol.crystal_ppm = settings.channel.clock.ppm;
  protocol.uses_digital_uplink = settings.uses_digital_uplink();
  protocol.uses_reciprocity =
      settings.csi_source == CsiSource::reciprocity && !protocol.uses_digital_uplink;
  protocol.timer_scheme = settings.timer_scheme.value_or(protocol.timer_scheme);
  if (settings.uses_backoff()) protocol.backoff.emplace(settings.backoff, settings.devices);
  return protocol;
}

emulator::ChannelSettings make_emulator_settings(const Settings& settings) {
  emulator::ChannelSettings emulator_settings = settings.channel;
  emulator_settings.tx_full_scale_dbm = settings.power.max_dbm - power_to_db(phy::kPeakPower);
  emulator_settings.path_gain_db = settings.link_budget.get_path_gain_db(settings.power.max_dbm);
  // channel.noise_dbm is the power in the active subcarriers, and the emulator's noise is white.
  const phy::Numerology& numerology = settings.protocol.numerology;
  emulator_settings.noise_dbm =
      settings.link_budget.noise_dbm + power_to_db(static_cast<double>(numerology.get_fft_size()) /
                                                   numerology.get_active_subcarrier_count());
  emulator_settings.interference = load_interference(settings);
  if (!settings.uses_software_fading()) {
    emulator_settings.trace = load_channel_trace(settings);
    return emulator_settings;
  }
  // With software fading the emulator models a cable, whose gain compensates for the fading
  // headroom so that the SNR is unchanged.
  emulator_settings.fading.kind = emulator::FadingKind::none;
  emulator_settings.geometry = {};
  emulator_settings.ris = {};
  emulator_settings.path_gain_db += hw::SoftwareFadingEmulator::kHeadroomDb;
  return emulator_settings;
}

}  // namespace airsum::config
