#include "distributed/transport_config.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "config/settings.hpp"
#include "core/error.hpp"
#include "distributed/keys.hpp"

namespace airsum::distributed {
namespace {

/// Upper bound on a message's size, excluding its vector of floats.
constexpr std::size_t kEnvelopeBytes = 65'536;

bool is_local_address(const std::string& address) {
  constexpr std::string_view kTcp = "tcp://";
  if (address.starts_with("ipc://")) return true;
  const std::size_t colon_index = address.rfind(':');
  if (!address.starts_with(kTcp) || colon_index <= kTcp.size()) {
    throw InputError(fmt::format(
        "backhaul.address must be tcp://ADDRESS:PORT or ipc://PATH, not '{}'", address));
  }
  const std::string host = address.substr(kTcp.size(), colon_index - kTcp.size());
  in_addr ipv4_address{};
  return host == "[::1]" || (::inet_pton(AF_INET, host.c_str(), &ipv4_address) == 1 &&
                             ntohl(ipv4_address.s_addr) >> 24 == 127);
}

}  // namespace

std::optional<Warning> check_key_permissions(const config::Settings& settings) {
  using enum std::filesystem::perms;
  if (!settings.backhaul.key || settings.uses_in_band_downlink()) return std::nullopt;
  const std::filesystem::perms mode = status(*settings.backhaul.key).permissions();
  if ((mode & (others_read | others_write | group_write)) == none) return std::nullopt;
  return Warning{
      "exposed_key",
      fmt::format(
          "backhaul.key {0} has mode {1:03o}, so other users of this host can act as any node. "
          "Make a new key if they may have read it, and run `chmod 600 {0}`",
          settings.backhaul.key->string(), std::to_underlying(mode))};
}

TransportConfig make_transport_config(const config::Settings& settings, bool is_server,
                                      std::size_t model_size) {
  const config::BackhaulSettings& backhaul = settings.backhaul;
  // ZeroMQ binds to numeric addresses only.
  const std::string address =
      boost::replace_first_copy(backhaul.address, "tcp://localhost:", "tcp://127.0.0.1:");
  if (!is_local_address(address) && !backhaul.key) {
    throw InputError(fmt::format(
        "backhaul.address {} is not on loopback, so it needs a key. Run `airsum keygen --output "
        "bench.key`, copy the file to every host, and set backhaul.key",
        address));
  }
  return {address,
          is_server,
          backhaul.key ? std::optional(read_keys(*backhaul.key)) : std::nullopt,
          kEnvelopeBytes + (!is_server || backhaul.measure ? sizeof(float) * model_size : 0),
          kEnvelopeBytes + sizeof(float) * model_size,
          backhaul.timeout_s,
          settings.radio.realtime};
}

}  // namespace airsum::distributed
