#pragma once

// The layout of an EmulatorConfig in shared memory.

#include "hw/virtual_usrp/emulator_config.hpp"

namespace airsum::hw::virtual_usrp {

/// Returns the size of the encoded `config`. Writes it unless `memory` is null.
std::size_t encode_config(EmulatorConfig config, std::byte* memory);

/// The arrays of the result point into `memory`, and share the ownership of `owner`. Returns
/// nullopt if `memory` is too short.
std::optional<EmulatorConfig> decode_config(std::span<const std::byte> memory,
                                            const std::shared_ptr<const void>& owner);

}  // namespace airsum::hw::virtual_usrp
