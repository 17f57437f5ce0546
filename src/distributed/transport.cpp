#include "distributed/transport.hpp"

#include "core/module.hpp"
#include "core/threading/thread_limit.hpp"

namespace airsum::distributed {

std::unique_ptr<MessageTransport> open_transport(const TransportConfig& config) {
  require_threads(3, "the backhaul");
  return create_from_module<MessageTransport>("drivers/airsum-zmq.so", "airsum_open_transport",
                                              config);
}

}  // namespace airsum::distributed
