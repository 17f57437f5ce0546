#pragma once

#include "distributed/backhaul_server.hpp"
#include "protocol/in_band/backhaul_server.hpp"
#include "runtime/network.hpp"
#include "runtime/testbed.hpp"
#include "runtime/testbed_config.hpp"

namespace airsum::distributed {

struct ServerHostConfig {
  runtime::TestbedConfig testbed;
  BackhaulConfig backhaul;
  std::size_t model_size = 0;
  std::optional<TransportConfig> transport{};  ///< Unset for the in-band backhaul
  /// Out of band, by device index. The host adds the frequency once its radio is open.
  std::vector<SessionParameters> expected_parameters{};
  protocol::InBandConfig in_band{};
};

/// The server's radio and its end of the backhaul, for all the trials of a run.
class ServerHost {
 public:
  explicit ServerHost(ServerHostConfig config);
  ServerHost(const ServerHost&) = delete;
  ServerHost& operator=(const ServerHost&) = delete;
  ~ServerHost();

  /// Returns the network of one trial, whose devices run in other processes. It must not outlive
  /// the host.
  std::unique_ptr<runtime::Network> make_network();

 private:
  class MultiProcessNetwork;

  ServerHostConfig config_;
  /// Opened first, so that an invalid address fails before the radio starts.
  std::unique_ptr<MessageTransport> transport_;
  runtime::Testbed testbed_;
  // Exactly one of these is set.
  std::unique_ptr<BackhaulServer> out_of_band_server_;
  std::unique_ptr<protocol::InBandBackhaulServer> in_band_server_;
};

}  // namespace airsum::distributed
