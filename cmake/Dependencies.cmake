find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET GLOBAL fftw3f)
pkg_check_modules(ZMQ REQUIRED IMPORTED_TARGET GLOBAL libzmq>=4.3)
find_path(CPPZMQ_INCLUDE_DIR zmq.hpp REQUIRED)

# airsum_find(NAME HEADER) makes the target NAME::NAME from a header and the library NAME.
function(airsum_find name header)
  string(TOUPPER ${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${prefix}_LIBRARY ${name} REQUIRED)
  add_library(${name}::${name} UNKNOWN IMPORTED)
  set_target_properties(${name}::${name} PROPERTIES IMPORTED_LOCATION ${${prefix}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${prefix}_INCLUDE_DIR})
endfunction()

# liquid-dsp ships no CMake or pkg-config file, and UHD's ask for parts of Boost that we do not use.
airsum_find(liquid liquid/liquid.h)
airsum_find(uhd uhd/version.hpp)
airsum_find(csv csv.h)

if(AIRSUM_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()

# libtorch's own CMake files change global flags, and Debian's ask for packages that we do not use.
if(AIRSUM_TORCH)
  find_path(TORCH_INCLUDE_DIR torch/script.h)
  foreach(name torch torch_cpu c10)
    find_library(TORCH_${name}_LIBRARY ${name})
    list(APPEND TORCH_LIBRARIES ${TORCH_${name}_LIBRARY})
  endforeach()
endif()
