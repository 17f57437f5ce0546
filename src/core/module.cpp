#include "core/module.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "core/error.hpp"

namespace airsum {
namespace {

std::filesystem::path resolve_module_path(const char* path) {
  // l_name is the path of the shared library that contains this code, or empty for an executable.
  static const std::filesystem::path base_directory = [] {
    Dl_info info{};
    link_map* link_entry = nullptr;
    ::dladdr1(reinterpret_cast<void*>(&has_module), &info, reinterpret_cast<void**>(&link_entry),
              RTLD_DL_LINKMAP);
    return std::filesystem::canonical(*link_entry->l_name == 0 ? "/proc/self/exe"
                                                               : link_entry->l_name)
        .parent_path();
  }();
  return base_directory / path;
}

void* require_loaded(void* address) {
  if (address == nullptr) throw RunError(std::string("cannot load a module: ") + ::dlerror());
  return address;
}

}  // namespace

bool has_module(const char* path) { return exists(resolve_module_path(path)); }

void* load_module(const char* path, const char* entry_name) {
  void* module = require_loaded(::dlopen(resolve_module_path(path).c_str(), RTLD_NOW));
  return entry_name == nullptr ? nullptr : require_loaded(::dlsym(module, entry_name));
}

}  // namespace airsum
