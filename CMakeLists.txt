cmake_minimum_required(VERSION 4.4)
project(airsum VERSION 0.1.0 DESCRIPTION "Over-the-air federated learning" LANGUAGES CXX)

option(AIRSUM_TESTS "Build the tests" OFF)
option(AIRSUM_WERROR "Fail on compiler warnings" OFF)
option(AIRSUM_TORCH "Build the neural networks if libtorch is there" ON)
option(AIRSUM_MPI "Let sweeps use MPI if it is there" ON)
option(AIRSUM_PYTHON "Build the Python module" ON)
set(AIRSUM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

set(AIRSUM_HOME lib/airsum)

add_subdirectory(src)
add_subdirectory(hw)
add_subdirectory(calibration)
airsum_isolate(LAYERS calibration control phy protocol FROM src/emulator hw/*)
if(AIRSUM_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/Install.cmake)

if(NOT AIRSUM_SANITIZE)
  add_subdirectory(benchmarks)
endif()

if(AIRSUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
