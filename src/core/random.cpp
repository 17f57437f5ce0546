#include "core/random.hpp"

#include <boost/random/normal_distribution.hpp>
#include <numbers>

namespace airsum {

double Random::draw_normal() { return boost::random::normal_distribution<double>()(*this); }

std::complex<double> Random::draw_complex_normal() {
  const double real = draw_normal();
  const double imag = draw_normal();
  return std::complex(real, imag) / std::numbers::sqrt2;
}

}  // namespace airsum
