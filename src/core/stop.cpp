#include "core/stop.hpp"

#include <csignal>

namespace airsum {
namespace {

constexpr double kDuplicateSignalS = 1;

constinit StopRequest process_stop_request;

void handle_stop_signal(int signal) {
  if (process_stop_request.is_older_than(kDuplicateSignalS)) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  process_stop_request.request();
}

}  // namespace

void StopRequest::request() {
  auto expected = kNotRequested;
  time_.compare_exchange_strong(expected, HostClock::now());
}

void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, handle_stop_signal);
  // A run under nohup must outlive its terminal.
  if (std::signal(SIGHUP, handle_stop_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

const StopRequest& get_process_stop_request() { return process_stop_request; }

}  // namespace airsum
