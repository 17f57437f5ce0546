// Benchmarks the RIS pattern search and the resource scheduler, for ris.py. Each output line has
// the benchmark name, the element count, the device count and the median time in seconds.

#include <fmt/format.h>

#include <functional>

#include "control/pattern_search.hpp"
#include "control/resource_scheduler.hpp"
#include "core/host_clock.hpp"
#include "core/random.hpp"
#include "core/vectors.hpp"

namespace airsum::control {
namespace {

void report_median_time(const char* name, int element_count, int device_count,
                        const std::function<double(Random&)>& measure) {
  Random random(Seed(1));
  std::vector<double> seconds(101);
  for (double& duration_s : seconds) duration_s = measure(random);
  fmt::print("{} {} {} {}\n", name, element_count, device_count, median(seconds));
}

void benchmark_pattern_search(int element_count, int device_count) {
  report_median_time("search", element_count, device_count, [&](Random& random) {
    CascadedChannel cascade{std::vector<Sample>(device_count),
                            std::vector<Sample>(1UZ * device_count * element_count)};
    for (Sample& path : cascade.direct) path = Sample(random.draw_complex_normal());
    for (Sample& path : cascade.paths) path = Sample(0.03 * random.draw_complex_normal());
    const auto start = HostClock::now();
    search_pattern({element_count}, {}, cascade);
    return get_seconds_since(start);
  });
}

void benchmark_scheduler(const char* name, AllocationPolicy allocation, int device_count) {
  ResourceScheduler scheduler({allocation}, {2e6, 1e5, 1e9, 0.1},
                              {2.3e5, 3.4e5, 4.5e5, 6.7e5, 8.8e5});
  report_median_time(name, 0, device_count, [&](Random& random) {
    std::vector<double> snrs(device_count);
    for (double& snr : snrs) snr = 400 * std::norm(random.draw_complex_normal());
    const auto start = HostClock::now();
    scheduler.schedule_round({10, 10}, snrs, 0.1);
    return get_seconds_since(start);
  });
}

}  // namespace
}  // namespace airsum::control

int main() {
  using namespace airsum::control;
  for (const auto& [element_count, device_count] :
       {std::pair(256, 10), {1024, 10}, {4096, 10}, {256, 1000}}) {
    benchmark_pattern_search(element_count, device_count);
  }
  benchmark_scheduler("exact", AllocationPolicy::exact, 9);
  benchmark_scheduler("poster", AllocationPolicy::poster, 9);
  benchmark_scheduler("exact", AllocationPolicy::exact, 64);
}
