// The [interference] table.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {

void register_interference_settings(SettingsRegistry& registry, Settings& settings) {
  emulator::InterferenceSettings& interference = settings.channel.interference;
  registry.add("interference.kind", interference.kind,
               EnumType{{"none", "wifi", "bluetooth", "recording"}},
               "Emulated interference, which every node receives",
               {.synonyms = {"interferer", "jammer", "coexistence"}});
  registry.add("interference.inr_db", interference.inr_db, NumberType{-30, 100},
               "Power of a burst over the noise, within the sampled band; for a recording, that of "
               "its strongest 100 µs",
               {.synonyms = {"inr", "interference_power"}});
  registry.add("interference.duty_cycle", interference.duty_cycle, NumberType{0, 1},
               "Fraction of the time with a Wi-Fi or Bluetooth burst within the sampled band",
               {.synonyms = {"duty", "occupancy"}});
  registry.add("interference.file", settings.interference_path, PathType{},
               "The .sigmf-meta file of a recording, which is resampled and played in a loop",
               {.scope = Scope::run});
}

}  // namespace airsum::config
