#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/random.hpp"
#include "emulator/clarke_process.hpp"
#include "emulator/delay_profile.hpp"

namespace airsum::emulator {

enum class FadingKind : std::uint8_t { rayleigh, none, rician, nakagami };

struct FadingSettings {
  FadingKind kind = FadingKind::rayleigh;
  double delay_spread_ns = 50;
  double rician_k_db = 6;
  double nakagami_m = 2;
  double doppler_hz = 0;  ///< 0: redrawn each epoch; above 0: time-varying
  DelayProfile profile = DelayProfile::exponential;

  [[nodiscard]] bool is_time_varying() const { return doppler_hz > 0 && kind != FadingKind::none; }
  /// The scattered paths with their RMS amplitudes; see make_scattered_paths.
  [[nodiscard]] std::vector<Path> make_profile() const;
  /// The fraction of the power in the line-of-sight path.
  [[nodiscard]] double get_los_power_fraction() const;
  /// Transforms the envelope of a Rayleigh `gain` to the scattered-path distribution of `kind`,
  /// preserving its phase.
  [[nodiscard]] std::complex<double> transform_envelope(std::complex<double> gain) const;
};

/// The polynomials of one link's time-varying paths around the most recent time.
struct FadingCache {
  std::optional<double> center_rad;
  std::vector<ClarkePolynomial> polynomials;
};

/// Reciprocal multipath between any two nodes, with a mean total power of 1. The paths are a pure
/// function of the seed, the nodes and the epoch or time.
class Fading {
 public:
  Fading(const FadingSettings& settings, Seed seed);

  /// Replaces the content of `paths`. A `cache`, which must serve one link only, makes calls for
  /// nearby times faster. The result does not depend on its content.
  void draw_paths(int node_a, int node_b, std::uint64_t epoch, double time_s,
                  std::vector<Path>& paths, FadingCache* cache = nullptr) const;

  [[nodiscard]] const std::vector<Path>& get_profile() const { return profile_; }

 private:
  void update_cache(Seed link_seed, double center_rad, FadingCache& cache) const;

  FadingSettings settings_;
  Seed seed_;
  std::vector<Path> profile_;  ///< Each gain is the path's RMS amplitude
  double los_fraction_;
};

}  // namespace airsum::emulator
