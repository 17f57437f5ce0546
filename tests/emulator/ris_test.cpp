#include <gtest/gtest.h>

#include "emulator/propagation.hpp"

namespace airsum::emulator {
namespace {

constexpr int kRisDraws = 3000;

/// The RIS contribution to a device's channel.
std::complex<double> compute_reflected_gain(const Propagation& propagation, int node_id, int epoch,
                                            double time_s, const RisPattern& pattern) {
  std::vector<Path> with_ris;
  std::vector<Path> without_ris;
  propagation.draw_paths(node_id, 0, epoch, time_s, pattern, with_ris);
  propagation.draw_paths(0, node_id, epoch, time_s, {}, without_ris);
  return with_ris.front().gain - without_ris.front().gain;
}

double measure_mean_reflected_db(const FadingSettings& fading, const DeviceGeometry& geometry,
                                 const RisSettings& ris, int node_id, const RisPattern& pattern) {
  double sum = 0;
  for (int draw = 0; draw < kRisDraws; ++draw) {
    sum += std::norm(compute_reflected_gain({fading, geometry, ris, Seed(1), Seed(draw)}, node_id,
                                            1, 0, pattern));
  }
  return power_to_db(sum / kRisDraws);
}

TEST(Ris, RelativeGainIsIndependentOfFadingKind) {
  const RisSettings ris{.shape = {8}, .loss_db = 2, .element_gain_db = -20};
  RisPattern half(8, kOffState);
  std::fill_n(half.begin(), 4, 1);
  for (const auto kind :
       {FadingKind::rayleigh, FadingKind::none, FadingKind::rician, FadingKind::nakagami}) {
    EXPECT_NEAR(measure_mean_reflected_db({kind, 0}, {}, ris, 1, half), -22 + power_to_db(4), 0.4);
  }
}

TEST(Ris, PathLossMatchesPosition) {
  const DeviceGeometry geometry{2, 50, 100, 3};
  RisSettings ris{.shape = {8}, .surface_count = 2, .has_positions = true, .gain_at_1m_db = -40};
  ris.positions = {Position(50, 20), geometry.get_position(DeviceId(2)) * 0.9};
  RisPattern second(8, 0);
  std::fill_n(second.begin(), 4, kOffState);
  const double direct_db = -40 - 30 * std::log10(50);
  const double cascade_db = -80 - 20 * std::log10(90) - 20 * std::log10(10);
  EXPECT_NEAR(measure_mean_reflected_db({.delay_spread_ns = 0}, geometry, ris, 2, second),
              cascade_db - direct_db + power_to_db(4), 0.4);
  EXPECT_NEAR(geometry.get_relative_amplitude(DeviceId(2)), std::sqrt(1 / 8.0), 1e-12);
}

TEST(Ris, PhaseErrorMatchesSetting) {
  const RisSettings ris{.shape = {1, 2}, .phase_error_deg = 10};
  double squares = 0;
  for (int draw = 0; draw < kRisDraws; ++draw) {
    const Propagation propagation({.delay_spread_ns = 0}, {}, ris, Seed(draw), Seed(1));
    const double phase_rad = std::arg(compute_reflected_gain(propagation, 1, 1, 0, {1}) /
                                      compute_reflected_gain(propagation, 1, 1, 0, {0}));
    squares += std::pow(phase_rad * 360 / kTwoPi - 90, 2);
  }
  EXPECT_NEAR(std::sqrt(squares / kRisDraws / 2), 10, 0.5);
}

TEST(Ris, AutocorrelationMatchesClarkeModel) {
  const RisPattern pattern(16, 0);
  std::complex<double> correlation;
  for (int draw = 0; draw < kRisDraws; ++draw) {
    const Propagation propagation({.delay_spread_ns = 0, .doppler_hz = 2}, {}, {.shape = {16}},
                                  Seed(1), Seed(draw));
    correlation += compute_reflected_gain(propagation, 1, 1, 0, pattern) *
                   std::conj(compute_reflected_gain(propagation, 1, 2, 0.1, pattern));
  }
  EXPECT_NEAR(correlation.real() / (16e-3 * kRisDraws), std::cyl_bessel_j(0, kTwoPi * 0.2), 0.06);
}

}  // namespace
}  // namespace airsum::emulator
