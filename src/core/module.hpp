#pragma once

// Large libraries are in modules that are loaded on demand, because loading one takes longer than a
// small run. A module's path is relative to the directory of the executable or of libairsum. A
// module is never unloaded.

#include <memory>

/// Exports the entry function of a module.
#define AIRSUM_MODULE_ENTRY extern "C" [[gnu::visibility("default")]]

namespace airsum {

/// False if an optional module was not built.
bool has_module(const char* path);

/// Returns the address of the symbol `entry_name`, or null if `entry_name` is null.
void* load_module(const char* path, const char* entry_name = nullptr);

template <class Driver, class Settings>
std::unique_ptr<Driver> create_from_module(const char* path, const char* entry_name,
                                           const Settings& settings) {
  using EntryFunction = Driver*(const Settings&);
  return std::unique_ptr<Driver>(
      reinterpret_cast<EntryFunction*>(load_module(path, entry_name))(settings));
}

}  // namespace airsum
