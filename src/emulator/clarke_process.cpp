#include "emulator/clarke_process.hpp"

#include "core/units.hpp"

namespace airsum::emulator {
namespace {

/// Calls `visitor` with each ray's gain, and its Doppler shift relative to the maximum.
void visit_rays(Seed seed, double doppler_rad, const auto& visitor) {
  constexpr int kRayCount = 32;
  Random random(seed.derive_seed("rays"));
  for (int ray = 0; ray < kRayCount; ++ray) {
    const double shift = std::cos(kTwoPi * (ray + random.draw_uniform()) / kRayCount);
    const double phase_rad = shift * doppler_rad + kTwoPi * random.draw_uniform();
    visitor(std::polar(1 / std::sqrt(kRayCount), phase_rad), shift);
  }
}

}  // namespace

std::complex<double> compute_clarke_gain(Seed seed, double doppler_rad) {
  std::complex<double> sum;
  visit_rays(seed, doppler_rad, [&](std::complex<double> gain, double /*shift*/) { sum += gain; });
  return sum;
}

ClarkePolynomial::ClarkePolynomial(Seed seed, double center_rad) {
  visit_rays(seed, center_rad, [&](std::complex<double> term, double shift) {
    for (std::complex<double>& coefficient : coefficients_) {
      coefficient += term;
      term *= shift;
    }
  });
  std::complex<double> factor = 1;  // j^n / n!
  for (double n = 0; std::complex<double>& coefficient : coefficients_) {
    coefficient *= factor;
    factor *= std::complex(0.0, 1 / ++n);
  }
}

}  // namespace airsum::emulator
