#pragma once

namespace airsum::hw {

/// Registers `type=virtual` with UHD, so that UHD_MODULE_PATH is not needed.
void load_virtual_usrp();

}  // namespace airsum::hw
