// The [adaptive] table: the Lyapunov scheduler of the digital uplink.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {
namespace {

void register_cpu_settings(SettingsRegistry& registry, const std::string& node_name,
                           control::Cpu& cpu) {
  const std::string key = "adaptive." + node_name;
  registry.add(key + "_min_hz", cpu.min_hz, NumberType{1e3, 1e13},
               "Minimum CPU frequency of the " + node_name);
  registry.add(key + "_max_hz", cpu.max_hz, NumberType{1e3, 1e13},
               "Maximum CPU frequency of the " + node_name);
  registry.add(key + "_capacitance", cpu.capacitance, NumberType{1e-40, 1e-10},
               "Effective switched capacitance (gamma) of the " + node_name +
                   ": CPU power divided by the cube of the frequency");
}

void register_queue_settings(SettingsRegistry& registry, control::QueueSettings& queues) {
  const auto add_target = [&](const std::string& key, const char* changes_key,
                              control::SetpointSchedule& target, NumberType range,
                              const char* description) {
    registry.add(key, target.initial_value, range, description);
    registry.add(changes_key, target.changes,
                 NumberListType{"[round, target] pairs, with targets", {{1, 1e7}, range}, true},
                 "Changes of " + key + ", each effective from its round");
  };
  add_target("adaptive.latency_s", "adaptive.latency_from", queues.latency_s, {1e-6, 1e4},
             "Target mean latency of a round");
  add_target("adaptive.accuracy", "adaptive.accuracy_from", queues.accuracy, {0, 1},
             "Target test accuracy");
  registry.add("adaptive.slope", queues.slope, NumberType{0, 1},
               "Target accuracy gain per round (alpha) while the accuracy is below its target");
  registry.add("adaptive.window", queues.window, IntegerType{1, 10'000},
               "Window in rounds (kappa) over which the accuracy slope is estimated");
  registry.add("adaptive.power_weight", queues.power_weight, NumberType{1e-6, 1e6},
               "Lyapunov parameter V: the weight of power relative to the virtual queues",
               {.synonyms = {"lyapunov_v"}});
  registry.add("adaptive.latency_step", queues.latency_step, NumberType{0, 4},
               "Step size of the latency virtual queue Z");
  registry.add("adaptive.accuracy_step", queues.accuracy_step, NumberType{0, 1e6},
               "Step size of the accuracy virtual queue Q");
  registry.add("adaptive.slope_step", queues.slope_step, NumberType{0, 1e6},
               "Step size of the slope virtual queue Y");
}

}  // namespace

void register_scheduler_settings(SettingsRegistry& registry, Settings& settings) {
  AdaptiveSettings& adaptive = settings.adaptive;
  control::SchedulerSettings& scheduler = adaptive.scheduler;
  register_queue_settings(registry, adaptive.queues);
  registry.add("adaptive.test_samples", adaptive.test_samples, IntegerType{1, 1'000'000},
               "Test samples for the accuracy estimate of each round");
  registry.add("adaptive.allocation", scheduler.allocation,
               EnumType{{"exact", "poster", "equal-rate"}},
               "Allocation method for bit rates and CPU frequencies; equal-rate is the baseline",
               {.synonyms = {"resource_allocation"}});
  registry.add("adaptive.bits", scheduler.bits, NumberListType{"integers", {{2, 8}}, true, 1, 7},
               "Candidate quantiser resolutions, in bits per value, from which the scheduler "
               "selects for each device",
               {.synonyms = {"quantization", "quantisation", "quantization_bits"}});
  registry.add("adaptive.batches", scheduler.batches,
               NumberListType{"integers", {{1, 4096}}, true, 1, 16},
               "Candidate batch sizes, from which the scheduler selects for each round; replaces "
               "task.batch");
  registry.add(
      "adaptive.half_samples", scheduler.half_samples, NumberType{0.01, 1e9},
      "Samples per round at which the scheduler's learning surrogate reaches half its maximum");
  registry.add(
      "adaptive.bandwidth_hz", adaptive.bandwidth_hz, NumberType{1e3, 1e10},
      "Bandwidth of each device on the model link; channel.noise_dbm is the noise power in it");
  registry.add("adaptive.min_rate_bps", adaptive.min_rate_bps, NumberType{1, 1e11},
               "A device that cannot achieve this bit rate is not scheduled in the round");
  registry.add("adaptive.sample_cycles", scheduler.sample_cycles, NumberType{1, 1e15},
               "CPU cycles of a device for the gradient of one sample");
  registry.add("adaptive.server_cycles", scheduler.server_cycles, NumberType{1, 1e15},
               "CPU cycles of the server for the gradient of one device");
  register_cpu_settings(registry, "device", scheduler.device);
  register_cpu_settings(registry, "server", scheduler.server);
}

}  // namespace airsum::config
