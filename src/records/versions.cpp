#include "records/versions.hpp"

#include <fftw3.h>
#include <liquid/liquid.h>

#include <boost/version.hpp>

namespace airsum::records {

std::map<std::string, std::string> get_versions() {
  return {{"airsum", AIRSUM_VERSION},
          {"compiler", __VERSION__},
          {"boost", BOOST_LIB_VERSION},
          {"fftw", &fftwf_version[0]},
          {"liquid-dsp", liquid_libversion()}};
}

}  // namespace airsum::records
