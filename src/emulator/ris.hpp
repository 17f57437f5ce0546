#pragma once

#include <span>

#include "core/ris_pattern.hpp"
#include "emulator/device_geometry.hpp"
#include "emulator/fading.hpp"

namespace airsum::emulator {

struct RisSettings {
  static constexpr int kMaxSurfaces = 16;

  RisSpecification shape{};  ///< The elements are divided evenly among the surfaces
  int surface_count = 1;
  double loss_db = 0;
  double phase_error_deg = 10;
  double element_gain_db = -30;  ///< One element's path gain relative to the direct path

  bool has_positions = false;  ///< Derive the element gain from the fields below
  std::array<Position, kMaxSurfaces> positions{};
  double path_loss_exponent = 2;  ///< For both hops
  double gain_at_1m_db = -37;
};

/// The cascaded paths between the server and each device through the RIS elements, normalised like
/// Fading. Each hop fades independently, with the distribution of a direct path.
class Ris {
 public:
  /// `hardware_seed` determines the elements' phase errors.
  Ris(const RisSettings& settings, const DeviceGeometry& geometry, const FadingSettings& fading,
      Seed hardware_seed, Seed trial_seed);

  /// Writes each element's path gain for a reflection coefficient of 1.
  void draw_paths(DeviceId device_id, std::uint64_t epoch, double time_s,
                  std::span<Sample> paths) const;

  /// Sums `paths` under `pattern`, including the elements' phase errors.
  [[nodiscard]] Sample sum_reflections(std::span<const Sample> paths,
                                       const RisPattern& pattern) const;

 private:
  void draw_hop_gains(Seed seed, std::uint64_t epoch, std::span<Sample> hop_gains) const;

  RisSettings settings_;
  FadingSettings fading_;
  Seed seed_;
  std::vector<float> amplitudes_;    ///< Indexed by device, then surface
  std::vector<Sample> reflections_;  ///< Indexed by element, then phase state
};

}  // namespace airsum::emulator
