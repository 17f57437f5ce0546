find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(airsum_tests ${sources})
target_include_directories(airsum_tests PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(airsum_tests PRIVATE airsum_diagnostics airsum_distributed airsum_streaming
                      airsum_sweep fmt::fmt GTest::gtest_main rapidcheck)
# Beside the program, where the modules are looked for.
set_target_properties(airsum_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The installed header's path, so that the example is compiled and linted here too.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/api ${CMAKE_CURRENT_BINARY_DIR}/airsum SYMBOLIC)
add_executable(airsum_example ../examples/cpp/average.cpp)
target_include_directories(airsum_example PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(airsum_example PRIVATE airsum_shared)
add_test(NAME example COMMAND airsum_example)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "arrived as 2\\.[3-6]")

if(NOT AIRSUM_SANITIZE)
  add_test(NAME turnaround_does_not_allocate COMMAND airsum_bench_turnaround_latency --rounds 20)
  add_test(NAME short_soak COMMAND airsum_bench_soak --rounds 2500)
endif()

# scripts/fuzz.sh links this with libFuzzer.
add_library(airsum_fuzz_parsers OBJECT fuzz/parsers.cpp)
target_include_directories(airsum_fuzz_parsers PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(airsum_fuzz_parsers PUBLIC airsum_distributed airsum_report PRIVATE fmt::fmt)
if(AIRSUM_SANITIZE MATCHES fuzzer)
  add_executable(airsum_fuzz)
  target_link_libraries(airsum_fuzz PRIVATE airsum_fuzz_parsers -fsanitize=fuzzer)
endif()

include(GoogleTest)
gtest_discover_tests(airsum_tests DISCOVERY_MODE PRE_TEST)

file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME cli.${name} COMMAND ${PYTEST} -q -p no:cacheprovider ${script})
  set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT
    "AIRSUM=$<TARGET_FILE:airsum>;AIRSUM_SANITIZE=${AIRSUM_SANITIZE};PYTHONDONTWRITEBYTECODE=1")
endforeach()

# Threads with real-time priority yield only to each other, so at most two of the files that mostly
# stream run at once. More would overload two cores, and drop rounds that the tests count on.
set_tests_properties(cli.test_no_cables cli.test_radio_models cli.test_slow_hosts cli.test_uhd
                     PROPERTIES RESOURCE_LOCK first_real_time_slot COST 100)
set_tests_properties(cli.test_first_day_tools cli.test_hosts cli.test_manual cli.test_radio_faults
                     cli.test_soapy
                     PROPERTIES RESOURCE_LOCK second_real_time_slot COST 100)
