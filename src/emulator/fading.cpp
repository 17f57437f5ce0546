#include "emulator/fading.hpp"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>

#include "core/units.hpp"

namespace airsum::emulator {

std::vector<Path> FadingSettings::make_profile() const {
  return make_scattered_paths(profile, kind == FadingKind::none ? 0 : delay_spread_ns * 1e-9);
}

double FadingSettings::get_los_power_fraction() const {
  if (kind != FadingKind::rician)
    return kind == FadingKind::none ? 1 : get_profile_los_fraction(profile);
  return 1 / (1 + db_to_power(-rician_k_db));
}

// Maps the Rayleigh envelope to the Nakagami envelope of the same quantile.
std::complex<double> FadingSettings::transform_envelope(std::complex<double> gain) const {
  if (kind != FadingKind::nakagami) return gain;
  const double tail = std::exp(-std::norm(gain));
  return std::polar(std::sqrt(boost::math::gamma_q_inv(nakagami_m, tail) / nakagami_m),
                    std::arg(gain));
}

Fading::Fading(const FadingSettings& settings, Seed seed)
    : settings_(settings),
      seed_(seed),
      profile_(settings.make_profile()),
      los_fraction_(settings.get_los_power_fraction()) {}

void Fading::update_cache(Seed link_seed, double center_rad, FadingCache& cache) const {
  if (cache.center_rad == center_rad) return;
  cache.center_rad = center_rad;
  cache.polynomials.clear();
  for (std::size_t i = 0; i < profile_.size(); ++i)
    cache.polynomials.emplace_back(link_seed.derive_seed(i), center_rad);
}

void Fading::draw_paths(int node_a, int node_b, std::uint64_t epoch, double time_s,
                        std::vector<Path>& paths, FadingCache* cache) const {
  const Seed link_seed =
      seed_.derive_seed(std::min(node_a, node_b)).derive_seed(std::max(node_a, node_b));
  const auto draw_los_gain = [&](double rotation_rad) {
    return std::polar(
        1.0, kTwoPi * Random(link_seed.derive_seed("sight")).draw_uniform() + rotation_rad);
  };
  paths = profile_;
  if (settings_.kind == FadingKind::none) {
    paths.front().gain = draw_los_gain(0);
    return;
  }
  const auto apply_gains = [&](const auto& get_rayleigh_gain) {
    const double amplitude = std::sqrt(1 - los_fraction_);
    for (std::size_t i = 0; i < paths.size(); ++i)
      paths[i].gain =
          amplitude * paths[i].gain.real() * settings_.transform_envelope(get_rayleigh_gain(i));
  };
  const double doppler_rad = kTwoPi * settings_.doppler_hz * time_s;
  if (!settings_.is_time_varying()) {
    apply_gains([&](std::size_t i) {
      return Random(link_seed.derive_seed(i).derive_seed(epoch)).draw_complex_normal();
    });
  } else if (cache == nullptr) {
    apply_gains(
        [&](std::size_t i) { return compute_clarke_gain(link_seed.derive_seed(i), doppler_rad); });
  } else {
    const double center_rad = std::round(doppler_rad);
    update_cache(link_seed, center_rad, *cache);
    apply_gains([&](std::size_t i) {
      return cache->polynomials[i].compute_gain(doppler_rad - center_rad);
    });
  }
  if (los_fraction_ == 0) return;
  // TR 38.901 shifts the line-of-sight path by 0.7 times the maximum Doppler frequency.
  const bool has_tdl_los =
      settings_.profile == DelayProfile::tdl_d || settings_.profile == DelayProfile::tdl_e;
  paths.front().gain +=
      std::sqrt(los_fraction_) * draw_los_gain(has_tdl_los ? 0.7 * doppler_rad : 0);
}

}  // namespace airsum::emulator
