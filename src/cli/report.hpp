#pragma once

#include <sys/types.h>

#include <filesystem>

namespace airsum::cli {

/// Writes report.html in `directory`. The records are already stored, so a failure only logs a
/// warning.
void try_write_report(const std::filesystem::path& directory);

/// If `is_enabled`, runs `airsum report --live` on `directory` for the lifetime of the object. A
/// separate process shares no lock with the real-time threads.
class LiveView {
 public:
  LiveView(bool is_enabled, const std::filesystem::path& directory);
  LiveView(const LiveView&) = delete;
  LiveView& operator=(const LiveView&) = delete;
  ~LiveView();

 private:
  pid_t child_pid_ = 0;
};

}  // namespace airsum::cli
