# Clang builds only the fuzzers.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "airsum needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. Name another in CXX, with a new build directory.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Most of a build is reading the libraries' headers, so sources are compiled many at a time.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile a target's sources in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
if(AIRSUM_WERROR)
  add_compile_options(-Werror)
endif()

# These let plain loops become vector code. NaN and infinity keep their meaning.
add_compile_options(-fopenmp-simd -fno-math-errno -fno-trapping-math -fcx-limited-range
                    -ffp-contract=fast)

if(AIRSUM_SANITIZE)
  add_compile_options(-fsanitize=${AIRSUM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${AIRSUM_SANITIZE})
endif()
