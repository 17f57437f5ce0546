// The [record] table.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {

void register_record_settings(SettingsRegistry& registry, Settings& settings) {
  registry.add("record.devices", settings.record_devices, BooleanType{},
               "Whether to write per-device metrics to devices.csv", {.scope = Scope::run});
  registry.add("record.iq", settings.record_iq, BooleanType{},
               "Whether to write the server's IQ captures as SigMF",
               {.scope = Scope::run, .synonyms = {"sigmf", "save_iq", "file_sink"}});
  registry.add(
      "record.checkpoint_s", settings.checkpoint_interval_s, NumberType{0, 1e6},
      "Checkpoint interval. It increases if checkpoints would take more than 2% of the run time",
      {.scope = Scope::host,
       .synonyms = {"checkpoint_interval", "checkpoint_every", "save_every", "save_interval"}});
}

}  // namespace airsum::config
