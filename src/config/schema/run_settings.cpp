// The top-level settings and the [stop] table.

#include <limits>

#include "config/schema/settings_registry.hpp"
#include "hw/driver_registry.hpp"

namespace airsum::config {
namespace {

/// The key `link` names a simulated link or a registered radio driver.
void register_link(SettingsRegistry& registry, Settings& settings) {
  constexpr std::size_t kFirstDriverIndex = std::to_underlying(LinkKind::radio);
  EnumType type{{"loopback", "model"}};
  for (const hw::RadioDriver& driver : hw::get_radio_drivers())
    type.names.emplace_back(driver.name);
  const auto parse = [&settings, type](std::string_view text) {
    const auto index = type.parse(text);
    if (!index) return false;
    settings.link = *index < kFirstDriverIndex ? static_cast<LinkKind>(*index) : LinkKind::radio;
    if (settings.link == LinkKind::radio) settings.radio.driver = type.names[*index];
    return true;
  };
  const auto format = [&settings, type] {
    return settings.link == LinkKind::radio ? quote_toml_string(settings.radio.driver)
                                            : type.format(settings.link);
  };
  registry.add_descriptor(
      {"link",
       EnumType::kValueType,
       Scope::cluster,
       "Link implementation: IQ samples through the channel emulator (loopback), the paper's "
       "equations (model), or IQ samples through USRPs (uhd) or radios of SoapySDR (soapy)",
       type.describe_values(),
       {"backend", "driver", "simulator"},
       parse,
       format});
}

}  // namespace

void register_run_settings(SettingsRegistry& registry, Settings& settings) {
  registry.add("seed", settings.seed, IntegerType{0, std::numeric_limits<std::int64_t>::max()},
               "Random seed for the data, the emulated testbed and all other random numbers",
               {.synonyms = {"random_seed", "manual_seed", "rng_seed", "random_state"}});
  registry.add("rounds", settings.rounds, IntegerType{1, 10'000'000},
               "Communication rounds in a trial",
               {.scope = Scope::run,
                .synonyms = {"num_rounds", "n_rounds", "num_server_rounds", "comm_round",
                             "communication_rounds", "global_rounds", "epochs", "num_epochs",
                             "max_epochs", "iterations", "max_steps"}});
  registry.add("devices", settings.devices, IntegerType{1, kMaxModelDevices},
               "Number of devices (clients), K; at most 64 on loopback and uhd",
               {.synonyms = {"num_clients", "n_clients", "clients", "num_devices", "n_devices",
                             "client_num_in_total", "client_num_per_round", "num_supernodes",
                             "num_partitions", "num_users", "users", "num_workers", "workers",
                             "num_nodes", "nodes", "world_size", "k"}});
  registry.add(
      "trials", settings.trials, IntegerType{1, 1'000'000},
      "Monte Carlo trials, each with new batches, fading and noise on the same data and testbed",
      {.scope = Scope::run,
       .synonyms = {"num_trials", "num_runs", "runs", "repeats", "repetitions", "monte_carlo"}});
  registry.add(
      "threads", settings.threads, IntegerType{0, 1024},
      "Worker threads; 0 uses all cores. Results do not depend on it",
      {.scope = Scope::host, .synonyms = {"num_threads", "num_cpus", "n_jobs", "jobs", "cores"}});
  register_link(registry, settings);
  registry.add(
      "uplink", settings.uplink, EnumType{{"analog", "digital"}},
      "Analog over-the-air aggregation, or digital packets under the scheduler of [adaptive]",
      {.synonyms = {"aggregation", "aircomp", "ota"}});
  registry.add("downlink", settings.downlink, EnumType{{"backhaul", "air"}},
               "Transport of CSI feedback, device reports and the model: out of band (backhaul) or "
               "in band (air)",
               {.synonyms = {"control_channel", "in_band"}});

  StopSettings& stop = settings.stop;
  registry.add(
      "stop.gap", stop.gap, NumberType{0, 1e300},
      "A trial ends when the optimality gap (loss minus minimum loss) is at most this. Auto: never",
      {.scope = Scope::run, .synonyms = {"target_gap", "optimality_gap", "target_loss"}});
  registry.add("stop.accuracy", stop.accuracy, NumberType{0, 1},
               "A trial ends when the test accuracy is at least this. Auto: never",
               {.scope = Scope::run, .synonyms = {"target_accuracy", "early_stopping"}});
  registry.add("stop.energy_j", stop.energy_j, NumberType{0, 1e300},
               "A trial ends when the devices' total energy, including signalling, reaches this. "
               "Auto: never",
               {.scope = Scope::run, .synonyms = {"max_energy"}});
}

}  // namespace airsum::config
