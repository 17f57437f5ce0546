#include "config/settings.hpp"

#include <fmt/core.h>

#include <bit>

#include "config/radio_config.hpp"
#include "config/ris_resolution.hpp"
#include "core/error.hpp"
#include "protocol/feedback/scheme.hpp"

namespace airsum::config {
namespace {

void validate_free_clocks(const Settings& settings) {
  if (settings.csi_source == CsiSource::reciprocity) {
    throw InputError(
        R"(csi.source = "reciprocity" requires clock.source = "shared": with free-running clocks )"
        "the phase of the reciprocity coefficients rotates at twice the carrier frequency offset, "
        R"(so they are invalid within 1 ms. Use csi.source = "sounding")");
  }
  const double max_offset_hz =
      2e-6 * settings.channel.clock.ppm * settings.channel.clock.carrier_hz;
  if (max_offset_hz > 0.1 * settings.channel.sample_rate) {
    throw InputError(
        fmt::format("at clock.ppm = {}, the carrier frequency offset can reach {:.0f} Hz, which "
                    "shifts subcarriers out of the band; phy.sample_rate is {:g} and must be at "
                    "least 10 times that offset",
                    settings.channel.clock.ppm, max_offset_hz, settings.channel.sample_rate));
  }
}

void resolve_testbed_settings(Settings& settings) {
  const bool is_radio_link = settings.link == LinkKind::radio;
  // The virtual USRP has no notion of rounds, so its fading varies with time, at a Doppler
  // frequency typical of a static laboratory.
  settings.doppler_hz = settings.channel.fading.doppler_hz =
      settings.doppler_hz.value_or(is_radio_link ? 0.2 : 0);
  // With IQ samples each backoff window takes two lead times, and the coherence time covers only a
  // few windows.
  settings.backoff_windows = settings.backoff.window_count =
      settings.backoff_windows.value_or(is_radio_link ? 4 : 50);
  if (is_radio_link) {
    validate_testbed(settings);
  } else {
    settings.radio.lead_ms = settings.radio.lead_ms.value_or(1);
  }
  // Free-running clocks drift by several degrees between two pilots, which adds little error.
  settings.check_tolerance = settings.protocol.check_tolerance =
      settings.check_tolerance.value_or(settings.uses_free_clocks() ? 0.4 : 0.25);
  if (settings.uses_free_clocks() && settings.link != LinkKind::model)
    validate_free_clocks(settings);
  const hw::virtual_usrp::FaultConfig& fault = settings.virtual_usrp.fault;
  if (fault.kind != hw::virtual_usrp::FaultKind::none) {
    if (!is_radio_link || !settings.is_emulated()) {
      throw InputError(R"(fault.kind needs virtual USRPs: link = "uhd" with type=virtual)");
    }
    if (fault.node > settings.devices) {
      throw InputError(
          fmt::format("fault.node is {}, but devices is {}", fault.node, settings.devices));
    }
  }
  if (settings.backhaul.min_devices > settings.devices) {
    throw InputError(fmt::format("backhaul.min_devices is {}, but devices is {}",
                                 settings.backhaul.min_devices, settings.devices));
  }
  if (settings.backhaul.measure && settings.uses_in_band_downlink()) {
    throw InputError(R"(backhaul.measure needs downlink = "backhaul", but downlink is "air")");
  }
  if (settings.record_iq && !settings.uses_iq_samples()) {
    throw InputError(
        R"(record.iq needs IQ samples, which link = "model" and power.scheme = "ideal" do not generate)");
  }
}

void validate_frame_numerology(const protocol::ProtocolSettings& protocol) {
  if (!protocol.frame_fft_size) return;
  const int fft_size = *protocol.frame_fft_size;
  if (!std::has_single_bit(static_cast<unsigned>(fft_size)))
    throw InputError(
        fmt::format("phy.fft_size is {}, but must be 256, 512, 1024 or auto", fft_size));
  if (const int cp_length = protocol.frame_cp_length.value_or(0); cp_length > fft_size / 4) {
    throw InputError(fmt::format(
        "phy.cyclic_prefix is {}, but must be at most {}, a quarter of phy.fft_size = {}",
        cp_length, fft_size / 4, fft_size));
  }
}

void validate_channel_lists(const Settings& settings) {
  const std::vector<double>& distances_m = settings.link_budget.distances_m;
  if (!distances_m.empty() && std::ssize(distances_m) != settings.devices) {
    throw InputError(fmt::format("channel.distances_m has {} distances, but devices is {}",
                                 distances_m.size(), settings.devices));
  }
  if (!settings.trace.path || !settings.uses_iq_samples()) return;
  const double max_delay_ns = 1e9 * emulator::kMaxPathDelayTicks / settings.channel.sample_rate;
  for (const double delay_ns : settings.trace.delays_ns) {
    if (delay_ns <= max_delay_ns) continue;
    throw InputError(
        fmt::format("channel.trace_delays_ns has a delay of {:g}, but the limit at phy.sample_rate "
                    "= {:g} is {:g}",
                    delay_ns, settings.channel.sample_rate, max_delay_ns));
  }
}

void validate_digital_uplink(const Settings& settings) {
  const auto throw_input_error = [](const char* reason) {
    throw InputError(fmt::format(R"(uplink = "digital" {})", reason));
  };
  if (!settings.task.is_classification())
    throw_input_error("has an accuracy target, so task.name must be a classifier");
  if (settings.uses_in_band_downlink()) throw_input_error(R"(needs downlink = "backhaul")");
  if (settings.power.rule)
    throw_input_error("allocates transmit power itself, and does not support a custom power rule");
  if (settings.record_iq) throw_input_error("has no analog sum for record.iq to record");
  for (const auto& [node_name, cpu] : {std::pair("device", settings.adaptive.scheduler.device),
                                       {"server", settings.adaptive.scheduler.server}}) {
    if (cpu.min_hz <= cpu.max_hz) continue;
    throw InputError(fmt::format(
        "adaptive.{0}_min_hz is {1:g}, but must be at or below adaptive.{0}_max_hz = {2:g}",
        node_name, cpu.min_hz, cpu.max_hz));
  }
}

void resolve_power_scheme(Settings& settings) {
  if (settings.power.rule) {
    settings.power.scheme = control::Scheme::custom;
    settings.is_ideal_scheme = false;
  } else if (settings.power.scheme == control::Scheme::custom) {
    throw InputError(R"(power.scheme = "custom" takes its rule from a program in Python or C++)");
  }
}

}  // namespace

bool Settings::is_emulated() const { return !uses_hardware_driver() || uses_virtual_radios(*this); }

emulator::DeviceGeometry Settings::get_device_geometry() const {
  const std::vector<double>& distances_m = link_budget.distances_m;
  const double nearest_m = link_budget.get_nearest_m();
  if (distances_m.empty())
    return {devices, nearest_m, farthest_m.value_or(nearest_m), link_budget.path_loss_exponent};
  return {devices, nearest_m, std::ranges::max(distances_m), link_budget.path_loss_exponent,
          emulator::SharedArray(distances_m)};
}

int Settings::get_max_devices() const {
  return uses_iq_samples() ? phy::kMaxDevices : kMaxModelDevices;
}

void resolve_settings(Settings& settings) {
  const bool is_model_link = settings.link == LinkKind::model;
  resolve_power_scheme(settings);
  settings.timer_scheme = settings.timer_scheme.value_or(
      is_model_link ? kIdealTimerName : protocol::get_timer_scheme_names().front());
  if (settings.uses_ideal_timer() && !is_model_link) {
    throw InputError(
        R"(timer.scheme = "ideal" is available only on link = "model"; other links need "slots" or "backoff")");
  }
  if (settings.devices > settings.get_max_devices()) {
    throw InputError(fmt::format(
        R"(devices is {}, but the orthogonal sounding pilots support at most {}; link = "model" supports up to {})",
        settings.devices, settings.get_max_devices(), kMaxModelDevices));
  }
  settings.link_budget.carrier_hz = settings.channel.clock.carrier_hz =
      settings.radio.frequency_hz.value_or(settings.channel.clock.carrier_hz);
  const double snr_db = settings.link_budget.snr_db.value_or(settings.get_snr_db());
  if (snr_db < kMinSnrDb || snr_db > kMaxSnrDb) {
    throw InputError(fmt::format(
        "power.max_dbm, the path loss and channel.noise_dbm give an SNR of {:.1f} dB; it must be "
        "from {} to {}",
        snr_db, kMinSnrDb, kMaxSnrDb));
  }
  settings.link_budget.snr_db = snr_db;
  if (!is_model_link) emulator::validate_settings(settings.channel);
  validate_frame_numerology(settings.protocol);
  validate_channel_lists(settings);
  resolve_testbed_settings(settings);
  resolve_ris_settings(settings);
  if (settings.uses_digital_uplink()) validate_digital_uplink(settings);

  learning::TaskSettings& task = settings.task;
  task.batch = task.get_batch_size();
  task.evaluate_every = task.get_evaluation_period();
  task.partition = task.get_partition_kind();
}

}  // namespace airsum::config
