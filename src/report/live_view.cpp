#include "report/live_view.hpp"

#include <mutex>

#include "core/host_clock.hpp"
#include "core/module.hpp"
#include "core/secret.hpp"
#include "report/report.hpp"

namespace airsum::report {

void serve_report(const std::filesystem::path& directory, std::optional<int> port,
                  std::function<void(const std::string& address)> on_listening) {
  std::mutex mutex;
  std::string cached_json;
  HostClock::time_point cache_expiry;
  const auto get_json = [&] {
    const std::scoped_lock lock(mutex);
    if (const auto start = HostClock::now(); start >= cache_expiry) {
      cached_json = render_json(build_page(directory));
      // The cache lifetime limits CPU use to 5% of a core, for any run length and client count.
      cache_expiry = make_deadline(std::max(0.5, 19 * get_seconds_since(start)));
    }
    return cached_json;
  };
  get_json();  // Reject an invalid directory before opening the socket
  const HttpSite site{port.value_or(8590),
                      port.value_or(8689),
                      generate_hex_secret(16),
                      std::move(on_listening),
                      [&] { return render_html(get_json(), true); },
                      get_json};
  reinterpret_cast<void (*)(const HttpSite&)>(
      load_module("drivers/airsum-http.so", "airsum_serve"))(site);
}

}  // namespace airsum::report
