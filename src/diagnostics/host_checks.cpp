#include "diagnostics/host_checks.hpp"

#include <fmt/core.h>

#include <fstream>
#include <thread>

#include "core/host_clock.hpp"
#include "core/latency_histogram.hpp"
#include "core/threading/thread_priority.hpp"

namespace airsum::diagnostics {
namespace {

namespace fs = std::filesystem;

template <class T>
std::optional<T> read_system_value(const fs::path& file) {
  T value{};
  return std::ifstream(file) >> value ? std::optional(value) : std::nullopt;
}

void check_scheduling(bool use_realtime_priority, const DiagnosticCallback& report_diagnostic) {
  const ScopedThreadPriority priority(use_realtime_priority, ThreadPriority::streaming);
  if (priority.is_granted()) {
    report_diagnostic({Severity::ok, "Priority", "real-time priority is allowed"});
  } else if (use_realtime_priority) {
    report_diagnostic({Severity::advice, "Priority",
                       "real-time priority is not allowed. Add the line `@usrp - rtprio 99` to "
                       "/etc/security/limits.conf, join the group usrp and log in again"});
  } else {
    report_diagnostic(
        {Severity::advice, "Priority", "radio.realtime is false; true reduces the lead time"});
  }

  LatencyHistogram wakeup_latency;
  for (int i = 0; i < 2000; ++i) {
    const auto deadline = make_deadline(250e-6);
    std::this_thread::sleep_until(deadline);
    wakeup_latency.add_sample(get_seconds_since(deadline));
  }
  const auto [minimum, median, p90, p99, p999, maximum] =
      wakeup_latency.compute_percentiles().seconds;
  const bool is_low_latency = p99 < 500e-6;
  report_diagnostic(
      {is_low_latency ? Severity::ok : Severity::advice, "Host latency",
       fmt::format("wake-up latency is {:.0f} us at the median, {:.0f} us at the 99th percentile "
                   "and {:.0f} us at most{}",
                   1e6 * median, 1e6 * p99, 1e6 * maximum,
                   is_low_latency
                       ? ""
                       : ". Stop other work, and avoid virtual machines and deep sleep states")});
}

/// Real USRPs stream over UDP or USB, and the default kernel buffer of both is too small.
void check_buffers(const fs::path& root_directory, const DiagnosticCallback& report_diagnostic) {
  constexpr std::int64_t kMinSocketBufferBytes = 50'000'000;  // What UHD requests for an N2x0
  constexpr std::int64_t kMinUsbBufferMegabytes = 256;
  for (const char* name : {"rmem_max", "wmem_max"}) {
    const auto bytes = read_system_value<std::int64_t>(root_directory / "proc/sys/net/core" / name);
    if (!bytes) continue;
    const bool is_sufficient = *bytes >= kMinSocketBufferBytes;
    report_diagnostic(
        {is_sufficient ? Severity::ok : Severity::advice, "Buffers",
         fmt::format(
             "net.core.{} is {}{}", name, *bytes,
             is_sufficient
                 ? ""
                 : fmt::format(". For radios on Ethernet, run `sudo sysctl -w net.core.{}={}`",
                               name, kMinSocketBufferBytes))});
  }
  const fs::path usb_parameter_path = "sys/module/usbcore/parameters/usbfs_memory_mb";
  if (const auto megabytes = read_system_value<std::int64_t>(root_directory / usb_parameter_path)) {
    const bool is_sufficient = *megabytes == 0 || *megabytes >= kMinUsbBufferMegabytes;
    report_diagnostic(
        {is_sufficient ? Severity::ok : Severity::advice, "Buffers",
         fmt::format("usbfs_memory_mb is {}{}", *megabytes,
                     is_sufficient
                         ? ""
                         : fmt::format(". For several radios on USB, run `echo {} | sudo tee /{}`",
                                       kMinUsbBufferMegabytes, usb_parameter_path.string()))});
  }
}

/// Returns the first entry of `directories` or their subdirectories whose name contains `text`.
std::optional<fs::path> find_file(std::span<const fs::path> directories, std::string_view text) {
  for (const fs::path& directory : directories) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(directory, error), end; entry != end;
         entry.increment(error)) {
      if (entry->path().filename().string().contains(text)) return entry->path();
    }
  }
  return std::nullopt;
}

}  // namespace

void check_uhd_files(bool has_usb_radio, const fs::path& root_directory,
                     const DiagnosticCallback& report_diagnostic) {
  const Severity severity = has_usb_radio ? Severity::advice : Severity::ok;
  std::vector directories{root_directory / "usr/share/uhd", root_directory / "usr/local/share/uhd"};
  if (const char* const directory = std::getenv("UHD_IMAGES_DIR"))
    directories.emplace(directories.begin(), directory);
  if (const auto image = find_file(directories, "usrp_b200_fw")) {
    report_diagnostic({Severity::ok, "UHD images", "they are in " + image->parent_path().string()});
  } else {
    report_diagnostic({severity, "UHD images",
                       "none were found. A B2xx needs them at every start: install uhd-host, and "
                       "run `sudo uhd_images_downloader`"});
  }
  directories = {root_directory / "etc/udev/rules.d", root_directory / "usr/lib/udev/rules.d",
                 root_directory / "lib/udev/rules.d"};
  if (const auto rule = find_file(directories, "uhd")) {
    report_diagnostic({Severity::ok, "USB access", "UHD's udev rule is " + rule->string()});
  } else {
    report_diagnostic({severity, "USB access",
                       "UHD's udev rule was not found. A radio on USB needs it: install uhd-host, "
                       "and plug the radio in again"});
  }
}

void check_host(bool use_realtime_priority, const fs::path& root_directory,
                const DiagnosticCallback& report_diagnostic) {
  check_scheduling(use_realtime_priority, report_diagnostic);
  check_buffers(root_directory, report_diagnostic);
  const auto governor = read_system_value<std::string>(
      root_directory / "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
  if (governor == "performance") {
    report_diagnostic({Severity::ok, "Processor", "the CPU governor is performance"});
  } else if (governor) {
    report_diagnostic(
        {Severity::advice, "Processor",
         fmt::format("the CPU governor is {}. Run `sudo cpupower frequency-set -g performance`",
                     *governor)});
  }
}

}  // namespace airsum::diagnostics
