#include "control/resource_scheduler.hpp"

#include <boost/math/tools/minima.hpp>

#include "control/virtual_queues.hpp"
#include "core/random.hpp"
#include "core/units.hpp"
#include "tests/support/property.hpp"

namespace airsum::control {
namespace {

constexpr RadioLimits kUnlimitedRadio{2e6, 1, 1e12, 1e9};
constexpr Cpu kUnlimitedCpu{1, 1e13, 1e-27};

/// The argument in [1, max_value] that minimises `cost`.
template <class Cost>
double find_minimiser(const Cost& cost, long double max_value) {
  const auto cost_of_log = [&](long double x) { return cost(std::exp(x)); };
  return static_cast<double>(std::exp(
      boost::math::tools::brent_find_minima(cost_of_log, 0.0L, std::log(max_value), 40).first));
}

double draw_log_uniform(int min_exponent, int max_exponent) {
  return std::pow(10, test::generate_in_range(10 * min_exponent, 10 * max_exponent) / 10.0);
}

TEST(Resources, MatchTheReferenceValues) {
  const ShannonLinkModel link(kUnlimitedRadio,
                              kUnlimitedRadio.max_power_w * 1e-10 / (std::pow(10, -20.4) * 2e6));
  EXPECT_NEAR(link.compute_optimal_bps(1, 4e5), 12892709.47, 0.01);
  EXPECT_NEAR(kUnlimitedCpu.compute_optimal_hz(1, 1.6e7), 270240030.96, 0.01);
}

AIRSUM_PROPERTY(Resources, ClosedFormsAreTheNumericalMinima, ()) {
  const double latency_weight = draw_log_uniform(-3, 3);
  const double bits = draw_log_uniform(3, 8);
  const double cycles = draw_log_uniform(4, 10);
  const double noise_w = draw_log_uniform(-7, 0);
  const double bps = find_minimiser(
      [&](long double r) {
        return latency_weight * bits / r +
               noise_w * std::expm1(r / 2e6L * std::numbers::ln2_v<long double>);
      },
      1e8L);
  const double hz = find_minimiser(
      [&](long double f) { return latency_weight * cycles / f + 1e-27L * f * f * f; }, 1e13L);
  RC_ASSERT(std::abs(ShannonLinkModel(kUnlimitedRadio, kUnlimitedRadio.max_power_w / noise_w)
                             .compute_optimal_bps(latency_weight, bits) /
                         bps -
                     1) < 1e-6);
  RC_ASSERT(std::abs(kUnlimitedCpu.compute_optimal_hz(latency_weight, cycles) / hz - 1) < 1e-6);
}

std::vector<double> draw_rayleigh_snrs(std::uint64_t seed, double mean) {
  Random random{Seed(seed)};
  std::vector<double> snrs(9);
  for (double& snr : snrs) snr = mean * std::norm(random.draw_complex_normal());
  return snrs;
}

double compute_cost(const RoundAllocation& round_allocation, double latency_weight) {
  double latency_s = 0;
  double power_w = 0;
  for (const ScheduledDevice& sender : round_allocation.senders) {
    latency_s = std::max(latency_s, sender.resources.latency_s);
    power_w += sender.resources.power_w;
  }
  return latency_weight * latency_s + power_w;
}

// The reference divides the latency weight among the devices until the closed forms give equal
// latencies.
AIRSUM_PROPERTY(ResourceScheduler, ExactAllocationIsTheSplitThatEqualisesLatencies,
                (std::uint64_t seed)) {
  const double latency_weight = draw_log_uniform(-1, 2);
  const std::vector snrs = draw_rayleigh_snrs(seed, 1e12);
  const auto schedule_with_policy = [&](AllocationPolicy allocation) {
    return ResourceScheduler(
               {.allocation = allocation, .bits = {4}, .batches = {16}, .device = kUnlimitedCpu},
               kUnlimitedRadio, {4e5})
        .schedule_round({latency_weight, 1e12}, snrs, 1);
  };
  RoundAllocation split{std::vector<ScheduledDevice>(snrs.size())};
  std::vector<double> device_weights(snrs.size(), latency_weight / 9);
  for (int pass = 0; pass < 200; ++pass) {
    double total = 0;
    for (std::size_t k = 0; k < snrs.size(); ++k) {
      const ShannonLinkModel link(kUnlimitedRadio, snrs[k]);
      ResourceAllocation& resources = split.senders[k].resources;
      resources = evaluate_allocation(kUnlimitedCpu, link, {1.6e7, 4e5},
                                      kUnlimitedCpu.compute_optimal_hz(device_weights[k], 1.6e7),
                                      link.compute_optimal_bps(device_weights[k], 4e5));
      total += device_weights[k] *= resources.latency_s * resources.latency_s;
    }
    for (double& weight : device_weights) weight *= latency_weight / total;
  }
  const double exact = compute_cost(schedule_with_policy(AllocationPolicy::exact), latency_weight);
  RC_ASSERT(std::abs(exact / compute_cost(split, latency_weight) - 1) < 1e-6);
  RC_ASSERT(exact < compute_cost(schedule_with_policy(AllocationPolicy::poster), latency_weight));
  RC_ASSERT(exact <
            compute_cost(schedule_with_policy(AllocationPolicy::equal_rate), latency_weight));
}

AIRSUM_PROPERTY(ResourceScheduler, RespectsResourceLimits, (std::uint64_t seed)) {
  const SchedulerSettings settings{static_cast<AllocationPolicy>(test::generate_in_range(0, 2))};
  const RadioLimits limits{2e6, 1e5, 2e7, 0.1};
  const std::vector snrs = draw_rayleigh_snrs(seed, draw_log_uniform(-2, 4));
  const RoundAllocation round_allocation =
      ResourceScheduler(settings, limits, {2e5, 3e5, 4e5, 6e5, 8e5})
          .schedule_round({draw_log_uniform(-9, 9), draw_log_uniform(-3, 3) - 1}, snrs,
                          draw_log_uniform(-4, 2));
  RC_ASSERT(round_allocation.senders.empty() ==
            (2e6 * std::log2(1 + std::ranges::max(snrs)) < 1e5));
  constexpr double kRounding = 1 + 1e-9;
  for (const auto& [device_id, bits, resources] : round_allocation.senders) {
    RC_ASSERT(resources.cpu_hz * kRounding >= 1e8 && resources.cpu_hz <= 1e9 * kRounding);
    RC_ASSERT(resources.rate_bps * kRounding >= 1e5 && resources.rate_bps <= 2e7 * kRounding);
    RC_ASSERT(resources.rate_bps <= 2e6 * std::log2(1 + snrs[device_id.get_index()]) * kRounding);
  }
}

TEST(VirtualQueues, AccumulateDeficitsAndFollowSetpoints) {
  VirtualQueues queues({.latency_s = {0.1, {3, 0.2}}, .accuracy = {0.8, {30, 0.4}}});
  queues.add_latency(2, 0.15);
  EXPECT_GT(queues.latency_queue, 1);
  queues.add_latency(3, 0.1);
  EXPECT_NEAR(queues.latency_queue, 1, 1e-12);

  for (int round = 1; round < 30; ++round) queues.add_accuracy(round, 0.5);
  EXPECT_NEAR(queues.accuracy_queue, 29 * 0.02 * QueueSettings().accuracy_step, 1e-12);
  EXPECT_NEAR(queues.slope_queue, 29 * QueueSettings().slope * QueueSettings().slope_step, 1e-12);
  const double before = queues.slope_queue;
  queues.add_accuracy(30, 0.5);
  EXPECT_NEAR(queues.slope_queue, before * (1 - 1.0 / QueueSettings().window), 1e-12);
}

}  // namespace
}  // namespace airsum::control
