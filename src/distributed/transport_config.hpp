#pragma once

#include "core/warning.hpp"
#include "distributed/transport.hpp"

namespace airsum::config {
struct Settings;
}  // namespace airsum::config

namespace airsum::distributed {

/// Sizes the transport for messages of up to `model_size` floats. Throws InputError for an invalid
/// address or key file, and for a non-loopback address with no key.
TransportConfig make_transport_config(const config::Settings& settings, bool is_server,
                                      std::size_t model_size);

/// Returns a warning if every user of the host can read or write backhaul.key, or its group can
/// write it.
std::optional<Warning> check_key_permissions(const config::Settings& settings);

}  // namespace airsum::distributed
