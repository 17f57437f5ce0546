#include "config/ris_resolution.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "hw/ris/serial_panel.hpp"

namespace airsum::config {
namespace {

/// The memory and time of RIS channel estimation grow with the square of the group count.
constexpr int kMaxGroupCount = 1024;

void resolve_panel(Settings& settings) {
  RisDriverSettings& ris = settings.ris;
  if (ris.elements == 0) ris.elements = hw::kPanelShape.element_count;
  ris.off_state = ris.off_state.value_or(false);
  if (ris.elements != hw::kPanelShape.element_count || ris.surfaces != 1 || ris.off_state == true ||
      settings.channel.ris.shape.phase_bits != 1) {
    throw InputError(
        fmt::format("the panel at ris.port is one surface of {} elements with one bit and no off "
                    "state, but ris.elements = {}, ris.surfaces = {}, ris.bits = {} and "
                    "ris.off_state = {}; leave these unset",
                    hw::kPanelShape.element_count, ris.elements, settings.channel.ris.surface_count,
                    settings.channel.ris.shape.phase_bits, ris.off_state == true));
  }
  if (settings.link == LinkKind::model) {
    throw InputError(
        R"(link = "model" cannot control a panel; set ris.port to auto to simulate the RIS)");
  }
  // Only emulated radios run without radio.frequency_hz, and the panel's band does not constrain
  // them.
  const double frequency_hz = settings.radio.frequency_hz.value_or(hw::kPanelMinFrequencyHz);
  if (frequency_hz < hw::kPanelMinFrequencyHz || frequency_hz > hw::kPanelMaxFrequencyHz) {
    throw InputError(fmt::format(
        "radio.frequency_hz is {:g} GHz, outside the band of the panel at ris.port, {:g} to {:g} "
        "GHz",
        frequency_hz / 1e9, hw::kPanelMinFrequencyHz / 1e9, hw::kPanelMaxFrequencyHz / 1e9));
  }
}

void resolve_ris_positions(Settings& settings) {
  RisDriverSettings& ris = settings.ris;
  emulator::RisSettings& emulated_ris = settings.channel.ris;
  const auto position_count = static_cast<int>(ris.positions_m.size() / 2);
  ris.surfaces = emulated_ris.surface_count = ris.surfaces.value_or(std::max(position_count, 1));
  emulated_ris.has_positions = position_count > 0;
  if (emulated_ris.has_positions && position_count != emulated_ris.surface_count) {
    throw InputError(fmt::format("ris.surfaces is {}, but ris.positions_m has {} positions",
                                 emulated_ris.surface_count, position_count));
  }
  for (std::size_t n = 0; 2 * n < ris.positions_m.size(); ++n) {
    emulated_ris.positions.at(n) = {ris.positions_m[2 * n], ris.positions_m[2 * n + 1]};
  }
  emulated_ris.gain_at_1m_db = settings.link_budget.get_reference_gain_db();
  ris.loss_db = emulated_ris.loss_db = ris.loss_db.value_or(emulated_ris.has_positions ? 3 : 0);
}

void resolve_software_fading(Settings& settings) {
  RisDriverSettings& ris = settings.ris;
  const bool is_required = !settings.is_emulated() && ris.elements > 0 && !ris.has_real_panel();
  ris.fallback = ris.fallback.value_or(is_required);
  if (is_required && ris.fallback == false) {
    throw InputError("on real radios a RIS needs a panel in ris.port, or else ris.fallback = true");
  }
  if (ris.port && ris.has_real_panel() && ris.fallback == true) {
    throw InputError(
        fmt::format("ris.fallback simulates the RIS, but ris.port = \"{}\" selects a real panel; "
                    "set only one of them",
                    *ris.port));
  }
}

/// Returns the group count that ris.group = "auto" does not exceed.
int get_max_default_group_count(LinkKind link) {
  if (link == LinkKind::model) return kMaxRisElements;
  // Fewer groups in real time, because the channel varies during the estimation.
  return link == LinkKind::radio ? 32 : 256;
}

}  // namespace

void resolve_ris_settings(Settings& settings) {
  const emulator::LinkBudget& budget = settings.link_budget;
  settings.channel.geometry = settings.get_device_geometry();
  if (settings.channel.geometry.farthest_m < budget.get_nearest_m()) {
    throw InputError(
        fmt::format("channel.farthest_m is {}, but must be at least channel.distance_m = {}",
                    settings.channel.geometry.farthest_m, budget.distance_m));
  }

  RisDriverSettings& ris = settings.ris;
  resolve_ris_positions(settings);
  if (ris.port == "") ris.port.reset();
  if (ris.port) resolve_panel(settings);
  resolve_software_fading(settings);
  RisSpecification& shape = settings.channel.ris.shape;
  shape.element_count = ris.elements * settings.channel.ris.surface_count;
  ris.off_state = shape.has_off_state = ris.off_state.value_or(true);
  if (shape.element_count > kMaxRisElements || 1.0 * shape.element_count * settings.devices > 2e7) {
    throw InputError(
        fmt::format("ris.elements x ris.surfaces is {} and devices is {}; the limits are {} "
                    "elements in total, and 20 million for elements x devices",
                    shape.element_count, settings.devices, kMaxRisElements));
  }

  int& group_size = settings.protocol.ris.search.group_size;
  ris.group = group_size = ris.group.value_or(
      std::max(ceil_div(shape.element_count, get_max_default_group_count(settings.link)), 1));
  settings.protocol.ris.shape = shape;
  if (shape.element_count == 0 || !settings.uses_iq_samples()) return;
  if (shape.element_count > kMaxGroupCount * group_size) {
    throw InputError(
        fmt::format("RIS channel estimation supports at most {} groups, but {} elements with "
                    "ris.group = {} need more; increase ris.group",
                    kMaxGroupCount, shape.element_count, group_size));
  }
  if (settings.uses_in_band_downlink()) {
    throw InputError(
        R"(a RIS needs downlink = "backhaul": during RIS channel estimation, each training )"
        "pattern would put the in-band packets of some device into a deep fade");
  }
  if (settings.uses_free_clocks()) {
    throw InputError(
        R"(a RIS needs clock.source = "shared": RIS channel estimation requires phase )"
        "coherence across many soundings, which free-running clocks do not provide");
  }
}

}  // namespace airsum::config
