#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace airsum::report {

/// A read-only HTTP site on the loopback interface.
struct HttpSite {
  int first_port;  ///< 0 selects an ephemeral port
  int last_port;
  std::string token;  ///< Secret URL prefix; denies access to other local users
  std::function<void(const std::string& address)> on_listening;
  /// Handlers of /TOKEN/ and /TOKEN/page.json. They are called from any thread.
  std::function<std::string()> render_html;
  std::function<std::string()> render_json;
};

/// Serves the report of `directory`, regenerated as the run progresses, until the process exits.
void serve_report(const std::filesystem::path& directory, std::optional<int> port,
                  std::function<void(const std::string& address)> on_listening);

}  // namespace airsum::report
