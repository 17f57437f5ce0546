#pragma once

#include <string>

namespace airsum::distributed {

/// Resolved settings of the backhaul between processes.
struct BackhaulConfig {
  std::string address;  ///< As the user wrote it, for messages
  int min_device_count = 1;
  double wait_s = 0;            ///< Timeout for a join, a gradient, or contact with the server
  double report_timeout_s = 0;  ///< For a device's report of an attempt
  bool is_measuring = false;    ///< Whether devices upload gradients and transmit statistics
};

}  // namespace airsum::distributed
