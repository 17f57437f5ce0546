#include "hw/ris/serial_panel.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <mutex>

#include "core/error.hpp"

namespace airsum::hw {
namespace {

TEST(SerialPanel, EncodesTopLeftElementInMostSignificantBit) {
  RisPattern pattern = kPanelShape.make_default_pattern();
  pattern[0] = pattern[17] = pattern[255] = 1;
  const std::string digits = "80004000" + std::string(55, '0') + "1";
  EXPECT_EQ(format_hex_pattern(pattern), digits);
  EXPECT_EQ(parse_hex_pattern(digits), pattern);
  EXPECT_FALSE(parse_hex_pattern(digits.substr(1)));
  EXPECT_FALSE(parse_hex_pattern(digits.substr(1) + "g"));
}

TEST(SerialPanel, SetsPatternAfterPartialCommandFromAnotherProcess) {
  std::mutex mutex;
  std::vector<RisPattern> latched;
  const EmulatedPanel emulated(0, [&](const RisPattern& pattern) {
    const std::scoped_lock lock(mutex);
    latched.push_back(pattern);
  });
  open_serial_panel(emulated.get_port(), 60);
  const int port = ::open(emulated.get_port().c_str(), O_WRONLY | O_NOCTTY);
  const std::string partial_commands = "!0x12\n!0x3";
  EXPECT_EQ(::write(port, partial_commands.data(), partial_commands.size()),
            std::ssize(partial_commands));
  ::close(port);

  const std::unique_ptr panel = open_serial_panel(emulated.get_port(), 60);
  EXPECT_THROW(open_serial_panel(emulated.get_port(), 60), RunError);
  RisPattern pattern = kPanelShape.make_default_pattern();
  pattern[100] = 1;
  panel->set_pattern(pattern);
  panel->verify_pattern();
  const std::scoped_lock lock(mutex);
  EXPECT_EQ(latched, std::vector<RisPattern>{pattern});
}

}  // namespace
}  // namespace airsum::hw
