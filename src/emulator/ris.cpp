#include "emulator/ris.hpp"

#include <algorithm>

#include "core/vectors.hpp"

namespace airsum::emulator {
namespace {

/// Minimum distance at which the ABG path-loss model is valid.
constexpr double kNearFieldM = 1;

double compute_cascaded_gain_db(const RisSettings& settings, const DeviceGeometry& geometry,
                                DeviceId device_id, int surface) {
  if (!settings.has_positions)
    return settings.element_gain_db + amplitude_to_db(geometry.get_relative_amplitude(device_id));
  const Position position = settings.positions.at(surface);
  const double distance_product_m2 =
      std::max(std::abs(position), kNearFieldM) *
      std::max(std::abs(geometry.get_position(device_id) - position), kNearFieldM);
  return settings.gain_at_1m_db - settings.path_loss_exponent * power_to_db(distance_product_m2) +
         geometry.path_loss_exponent * power_to_db(geometry.nearest_m);
}

}  // namespace

Ris::Ris(const RisSettings& settings, const DeviceGeometry& geometry, const FadingSettings& fading,
         Seed hardware_seed, Seed trial_seed)
    : settings_(settings), fading_(fading), seed_(trial_seed) {
  if (settings.shape.element_count == 0) return;
  for (const DeviceId device_id : make_device_ids(geometry.device_count)) {
    for (int surface = 0; surface < settings.surface_count; ++surface) {
      amplitudes_.push_back(static_cast<float>(db_to_amplitude(
          compute_cascaded_gain_db(settings, geometry, device_id, surface) - settings.loss_db)));
    }
  }
  Random random(hardware_seed);
  for (int n = 0; n < settings.shape.element_count * settings.shape.get_phase_count(); ++n) {
    reflections_.push_back(
        settings.shape.get_reflection_coefficient(n % settings.shape.get_phase_count()) *
        make_phasor(random.draw_normal() * settings.phase_error_deg / 360));
  }
}

void Ris::draw_hop_gains(Seed seed, std::uint64_t epoch, std::span<Sample> hop_gains) const {
  const std::span values = as_interleaved_floats(hop_gains);
  fill_normal_pairs(seed.derive_seed(fading_.is_time_varying() ? 0 : epoch), 0, std::sqrt(0.5F),
                    values.first(hop_gains.size()), values.last(hop_gains.size()));
  if (fading_.kind == FadingKind::rayleigh) return;
  const Seed los_seed = seed.derive_seed("sight");
  const double los_fraction = fading_.get_los_power_fraction();
  for (std::size_t n = 0; n < hop_gains.size(); ++n) {
    hop_gains[n] = Sample(std::sqrt(1 - los_fraction) * fading_.transform_envelope(hop_gains[n])) +
                   static_cast<float>(std::sqrt(los_fraction)) *
                       make_phasor(Random(los_seed.derive_seed(n)).draw_uniform());
  }
}

void Ris::draw_paths(DeviceId device_id, std::uint64_t epoch, double time_s,
                     std::span<Sample> paths) const {
  static thread_local std::vector<Sample> server_hop_gains;
  server_hop_gains.resize(paths.size());
  draw_hop_gains(seed_.derive_seed(0), epoch, server_hop_gains);
  draw_hop_gains(seed_.derive_seed(device_id.get_number()), epoch, paths);
  const std::size_t elements_per_surface = paths.size() / settings_.surface_count;
  for (std::size_t n = 0; n < paths.size(); ++n) paths[n] *= server_hop_gains[n];
  for (int surface = 0; surface < settings_.surface_count; ++surface) {
    scale_values(
        as_interleaved_floats(paths.subspan(surface * elements_per_surface, elements_per_surface)),
        amplitudes_[device_id.get_index() * settings_.surface_count + surface]);
  }
  if (!fading_.is_time_varying()) return;
  // Each element's path is one ray of Clarke's model, so their sum has the Doppler spectrum of a
  // direct path.
  Random random(seed_.derive_seed(device_id.get_number()).derive_seed("bearings"));
  const double cycles = fading_.doppler_hz * time_s;
  for (Sample& path : paths) path *= make_phasor(cycles * std::cos(kTwoPi * random.draw_uniform()));
}

Sample Ris::sum_reflections(std::span<const Sample> paths, const RisPattern& pattern) const {
  Sample sum;
  for (std::size_t n = 0; n < paths.size(); ++n) {
    if (pattern[n] != kOffState)
      sum += paths[n] * reflections_[(n << settings_.shape.phase_bits) + pattern[n]];
  }
  return sum;
}

}  // namespace airsum::emulator
