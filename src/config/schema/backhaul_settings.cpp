// The [backhaul] table.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {

void register_backhaul_settings(SettingsRegistry& registry, Settings& settings) {
  BackhaulSettings& backhaul = settings.backhaul;
  registry.add("backhaul.address", backhaul.address, StringType{},
               "Address on which the server listens and to which devices connect: "
               "tcp://ADDRESS:PORT or ipc://PATH",
               {.scope = Scope::host,
                .synonyms = {"server_address", "server_ip", "host", "master_addr", "master_port",
                             "server_port", "endpoint", "url"}});
  registry.add("backhaul.key", backhaul.key, PathType{},
               "Key file from `airsum keygen`; required for a non-loopback address. In a settings "
               "file, relative to that file. Auto: none",
               {.scope = Scope::host,
                .synonyms = {"certificates", "root_certificates", "tls", "ssl", "key_file"}});
  registry.add("backhaul.min_devices", backhaul.min_devices, IntegerType{1, phy::kMaxDevices},
               "Minimum number of devices with which the server runs a round. In training, a "
               "device with an unusable link is excluded from the round if this many remain",
               {.scope = Scope::host,
                .synonyms = {"min_clients", "min_fit_clients", "min_available_clients", "quorum"}});
  registry.add("backhaul.wait_s", backhaul.wait_s, NumberType{0, 1e6},
               "Timeout for devices to join and to compute their gradients, and for a device to "
               "reach the server",
               {.scope = Scope::host,
                .synonyms = {"round_timeout", "join_timeout", "connect_timeout", "max_wait_time"}});
  registry.add("backhaul.timeout_s", backhaul.timeout_s, NumberType{0.1, 600},
               "Inactivity timeout after which a peer is considered disconnected",
               {.scope = Scope::host, .synonyms = {"keepalive", "heartbeat"}});
  registry.add("backhaul.measure", backhaul.measure, BooleanType{},
               "Whether devices also send their gradients and energies over the backhaul, so that "
               "the server can record the true aggregation error",
               {.synonyms = {"ground_truth"}});
}

}  // namespace airsum::config
