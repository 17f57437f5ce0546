#include "cli/report.hpp"

#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "records/file_names.hpp"
#include "report/live_view.hpp"
#include "report/report.hpp"

namespace airsum::cli {

void run_report_command(const std::filesystem::path& run_directory, bool is_live,
                        std::optional<int> port) {
  if (!is_live) {
    report::write_report(run_directory);
    print_output("{}\n", (run_directory / records::kReportFileName).string());
    return;
  }
  ::setpriority(PRIO_PROCESS, 0, 10);
  report::serve_report(run_directory, port, [](const std::string& address) {
    spdlog::info("the live view is at {}", address);
  });
}

void try_write_report(const std::filesystem::path& directory) {
  try {
    report::write_report(directory);
  } catch (const std::exception& error) {
    spdlog::warn("cannot write the report: {}", error.what());
  }
}

LiveView::LiveView(bool is_enabled, const std::filesystem::path& directory)
    : child_pid_(is_enabled ? ::fork() : -1) {
  if (is_enabled && child_pid_ < 0)
    spdlog::warn("cannot start the live view: fork failed: {}", std::strerror(errno));
  if (child_pid_ != 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::execl("/proc/self/exe", "airsum", "report", "--live", "--", directory.c_str(), nullptr);
  ::_exit(kExitRunFailed);
}

LiveView::~LiveView() {
  if (child_pid_ > 0 && ::kill(child_pid_, SIGKILL) == 0) ::waitpid(child_pid_, nullptr, 0);
}

}  // namespace airsum::cli
