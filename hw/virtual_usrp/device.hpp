#pragma once

#include <uhd/device.hpp>

#include "hw/virtual_usrp/board.hpp"

namespace airsum::hw::virtual_usrp {

/// Wraps `board` in a uhd::device: streamers, and the property tree that multi_usrp uses.
/// `identity` contains the keys `name` and `serial`.
uhd::device::sptr make_device(std::shared_ptr<Board> board, const uhd::device_addr_t& identity);

}  // namespace airsum::hw::virtual_usrp
