# The benchmarks that are written in C++. scripts/bench.sh builds them, and so do the tests.
add_custom_target(benchmarks)
foreach(name control phy soak turnaround_latency)
  add_executable(airsum_bench_${name} ${name}.cpp)
  target_include_directories(airsum_bench_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(airsum_bench_${name} PRIVATE airsum_experiment fmt::fmt liquid::liquid)
  set_target_properties(airsum_bench_${name} PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<BOOL:${AIRSUM_TESTS}>>
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(benchmarks airsum_bench_${name})
endforeach()
