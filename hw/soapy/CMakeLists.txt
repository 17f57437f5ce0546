if(SOAPY_FOUND)
  airsum_module(soapy drivers FILES module.cpp soapy_* PRIVATE airsum_streaming PkgConfig::SOAPY)
  # SoapySDR 0.8 includes <ciso646>, which C++20 has removed.
  target_compile_options(airsum_soapy PRIVATE -Wno-cpp)
endif()
