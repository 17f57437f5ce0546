#include "emulator/propagation.hpp"

#include <algorithm>

namespace airsum::emulator {

Propagation::Propagation(const FadingSettings& fading, const DeviceGeometry& geometry,
                         const RisSettings& ris, Seed hardware_seed, Seed trial_seed,
                         ChannelTrace trace)
    : geometry_(geometry),
      fading_(fading, trial_seed.derive_seed("fading")),
      trace_(std::move(trace)),
      ris_(ris, geometry, fading, hardware_seed.derive_seed("ris"), trial_seed.derive_seed("ris")) {
  if (!trace_.empty()) return;
  // The RIS path has an excess delay of about one delay spread.
  const std::vector<Path>& profile = fading_.get_profile();
  const auto get_delay_error_s = [&](const Path& path) {
    return std::abs(path.delay_s - 1e-9 * fading.delay_spread_ns);
  };
  ris_path_index_ = std::ranges::min_element(profile, {}, get_delay_error_s) - profile.begin();
}

void Propagation::draw_paths(int node_a, int node_b, std::uint64_t epoch, double time_s,
                             const RisPattern& pattern, std::vector<Path>& paths,
                             FadingCache* cache) const {
  const bool is_server_link = (node_a == 0) != (node_b == 0);
  if (!is_server_link) return fading_.draw_paths(node_a, node_b, epoch, time_s, paths, cache);
  const DeviceId device_id(std::max(node_a, node_b));
  if (trace_.empty()) {
    fading_.draw_paths(node_a, node_b, epoch, time_s, paths, cache);
  } else {
    trace_.interpolate_paths(device_id, time_s, paths);
  }
  const double amplitude = geometry_.get_relative_amplitude(device_id);
  for (Path& path : paths) path.gain *= amplitude;
  if (pattern.empty()) return;
  static thread_local std::vector<Sample> elements;
  elements.resize(pattern.size());
  ris_.draw_paths(device_id, epoch, time_s, elements);
  paths[ris_path_index_].gain += ris_.sum_reflections(elements, pattern);
}

double Propagation::get_max_delay_s() const {
  return std::max(fading_.get_profile().back().delay_s,
                  trace_.empty() ? 0 : trace_.delays_s.get_span().back());
}

}  // namespace airsum::emulator
