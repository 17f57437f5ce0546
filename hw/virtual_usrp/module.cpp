// Registers `type=virtual` with UHD when this library is loaded.

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <uhd/exception.hpp>
#include <uhd/utils/static.hpp>
#include <uhd/version.hpp>

#include "core/error.hpp"
#include "hw/virtual_usrp/device.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

using uhd::device_addr_t;

/// UHD caches one device per address, so each node needs a distinct address.
device_addr_t make_address(const device_addr_t& hint, const std::string& emulator_name,
                           const std::string& node) {
  device_addr_t address;
  address["type"] = "virtual";
  address["name"] = emulator_name.empty() ? "cabled" : "node" + node;
  address["serial"] = fmt::format(
      "{:07X}", Seed(0).derive_seed(emulator_name).derive_seed(node).generate_u64(0) >> 36);
  if (!emulator_name.empty()) {
    address["air"] = emulator_name;
    address["node"] = node;
  } else {
    for (const char* key : {"name", "serial"}) address[key] = hint.get(key, address[key]);
  }
  return address;
}

int get_node_count(const std::string& emulator_name) {
  try {
    return SharedChannelMemory(emulator_name).get_config().node_count;
  } catch (const RunError&) {
    return 1;  // UHD ignores exceptions during discovery; open_device reports it
  }
}

uhd::device_addrs_t find_devices(const device_addr_t& hint) {
  // Require an explicit type, so that a hardware trial never selects the emulator.
  if (hint.get("type", "") != "virtual") return {};
  if (hint.has_key("node")) return {make_address(hint, hint.get("air", "default"), hint["node"])};
  if (!hint.has_key("air")) return {make_address(hint, "", "0")};
  uhd::device_addrs_t found;
  for (int node = 0, node_count = get_node_count(hint["air"]); node < node_count; ++node) {
    const device_addr_t address = make_address(hint, hint["air"], std::to_string(node));
    const auto matches_hint = [&](const char* key) {
      return hint.get(key, address[key]) == address[key];
    };
    if (matches_hint("name") && matches_hint("serial")) found.push_back(address);
  }
  return found;
}

BoardOptions parse_options(const device_addr_t& address) {
  BoardOptions options;
  options.first_node_id = address.cast("node", options.first_node_id);
  options.channel_count = address.cast("channels", options.channel_count);
  options.slow_motion = address.cast("slow_motion", options.slow_motion);
  options.rx_frame_count = address.cast("num_recv_frames", options.rx_frame_count);
  if (std::clamp(options.slow_motion, 1.0, 1000.0) != options.slow_motion)
    throw uhd::value_error(
        fmt::format("invalid slow_motion={}: expected 1 to 1000", options.slow_motion));
  if (address.has_key("master_clock_rate"))
    options.master_clock_hz = address.cast("master_clock_rate", 0.0);
  if (!address.has_key("model")) return options;
  const auto* const name =
      std::ranges::find(kRadioModelNames, boost::to_lower_copy(address["model"]));
  if (name == kRadioModelNames.end())
    throw uhd::value_error(fmt::format("invalid model={}: expected one of {}", address["model"],
                                       fmt::join(kRadioModelNames, ", ")));
  options.model = static_cast<RadioModel>(name - kRadioModelNames.begin());
  return options;
}

uhd::device::sptr open_device(const device_addr_t& address) {
  if (uhd::get_abi_string() != UHD_VERSION_ABI_STRING) {
    throw uhd::runtime_error(
        fmt::format("the virtual USRP was built for UHD {}, but UHD {} is loaded",
                    UHD_VERSION_ABI_STRING, uhd::get_abi_string()));
  }
  const BoardOptions options = parse_options(address);
  try {
    auto shared_memory =
        address.has_key("air") ? std::make_shared<SharedChannelMemory>(address["air"]) : nullptr;
    return make_device(std::make_shared<Board>(shared_memory, options), address);
  } catch (const RunError& error) {
    throw uhd::runtime_error(error.what());
  }
}

UHD_STATIC_BLOCK(register_virtual_usrp) {
  uhd::device::register_device(find_devices, open_device, uhd::device::USRP);
}

}  // namespace
}  // namespace airsum::hw::virtual_usrp
