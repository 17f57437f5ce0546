#include "diagnostics/host_checks.hpp"

#include <gtest/gtest.h>

#include <map>

#include "io/files.hpp"

namespace airsum::diagnostics {
namespace {

namespace fs = std::filesystem;

TEST(HostChecks, ReportsSmallBuffersAndPowersaveGovernor) {
  const fs::path root_directory =
      fs::path(testing::TempDir()) / ("doctor-" + std::to_string(getpid()));
  for (const auto& [name, text] : std::map<std::string, std::string>{
           {"proc/sys/net/core/rmem_max", "212992\n"},
           {"proc/sys/net/core/wmem_max", "50000000\n"},
           {"sys/module/usbcore/parameters/usbfs_memory_mb", "16\n"},
           {"sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "powersave\n"}}) {
    fs::create_directories((root_directory / name).parent_path());
    io::write_file(root_directory / name, {text});
  }
  std::string advice;
  check_host(true, root_directory, [&](const Diagnostic& diagnostic) {
    if (diagnostic.severity == Severity::advice) advice += diagnostic.message;
  });
  fs::remove_all(root_directory);
  for (const char* expected_text :
       {"sysctl -w net.core.rmem_max=", "usbfs_memory_mb is 16", "powersave"}) {
    EXPECT_TRUE(advice.contains(expected_text)) << advice;
  }
  EXPECT_FALSE(advice.contains("wmem_max"));
}

TEST(HostChecks, FindUhdImagesAndUdevRule) {
  const fs::path root_directory =
      fs::temp_directory_path() / ("airsum-uhd-" + std::to_string(::getpid()));
  ::unsetenv("UHD_IMAGES_DIR");
  const auto count_advice = [&](bool has_usb_radio) {
    int count = 0;
    check_uhd_files(has_usb_radio, root_directory, [&](const Diagnostic& diagnostic) {
      count += diagnostic.severity == Severity::advice ? 1 : 0;
    });
    return count;
  };
  EXPECT_EQ(count_advice(false), 0);
  int expected_count = 2;
  for (const char* name :
       {"usr/share/uhd/4.3.0/images/usrp_b200_fw.hex", "etc/udev/rules.d/uhd-usrp.rules"}) {
    EXPECT_EQ(count_advice(true), expected_count--);
    fs::create_directories((root_directory / name).parent_path());
    io::write_file(root_directory / name, {""});
  }
  EXPECT_EQ(count_advice(true), 0);
  fs::remove_all(root_directory);
}

}  // namespace
}  // namespace airsum::diagnostics
