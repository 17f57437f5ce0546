#include <fmt/core.h>
#include <httplib.h>

#include "core/error.hpp"
#include "core/module.hpp"
#include "report/live_view.hpp"

namespace {

constexpr const char* kLoopback = "127.0.0.1";

/// Constant-time comparison.
bool is_token_valid(std::string_view actual, std::string_view expected) {
  if (actual.size() != expected.size()) return false;
  volatile int difference = 0;
  for (std::size_t i = 0; i < actual.size(); ++i)
    difference = difference | (actual[i] ^ expected[i]);
  return difference == 0;
}

httplib::Server::Handler make_handler(const std::string& token,
                                      const std::function<std::string()>& render,
                                      const char* content_type) {
  return [&token, &render, content_type](const httplib::Request& request,
                                         httplib::Response& response) {
    // Check the Host header against DNS rebinding. Ignore its port, which an SSH tunnel can change.
    const std::string host = request.get_header_value("Host");
    const std::string host_name = host.substr(0, host.rfind(':'));
    if ((host_name != kLoopback && host_name != "localhost") ||
        !is_token_valid(request.matches[1].str(), token)) {
      response.status = 403;
      return;
    }
    response.set_header("Cache-Control", "no-store");
    response.set_header("Referrer-Policy", "no-referrer");
    // A content provider bypasses compression, which would cost more than rendering.
    const auto body = std::make_shared<std::string>(render());
    response.set_content_provider(
        body->size(), content_type,
        [body](std::size_t offset, std::size_t count, httplib::DataSink& sink) {
          return sink.write(&(*body)[offset], count);
        });
  };
}

}  // namespace

AIRSUM_MODULE_ENTRY void airsum_serve(const airsum::report::HttpSite& site) {
  httplib::Server server;
  server.Get(R"(/(\w{0,64})/?)",
             make_handler(site.token, site.render_html, "text/html; charset=utf-8"));
  server.Get(R"(/(\w{0,64})/?page\.json)",
             make_handler(site.token, site.render_json, "application/json"));
  server.set_payload_max_length(0);
  // httplib's default, SO_REUSEPORT, would let two servers bind the same port.
  server.set_socket_options([](int socket) {
    const int enabled = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof(enabled));
  });
  int port = site.first_port;
  if (port == 0) port = server.bind_to_any_port(kLoopback);
  while (site.first_port > 0 && port <= site.last_port && !server.bind_to_port(kLoopback, port))
    ++port;
  if (port < 0 || (site.first_port > 0 && port > site.last_port)) {
    throw airsum::RunError(
        fmt::format("cannot listen on {}:{}; pass a different --port to `airsum report --live`",
                    kLoopback, site.first_port));
  }
  site.on_listening(fmt::format("http://{}:{}/{}/", kLoopback, port, site.token));
  server.listen_after_bind();
}
