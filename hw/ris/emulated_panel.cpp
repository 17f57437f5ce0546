#include <pty.h>

#include <boost/algorithm/string.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <thread>

#include "core/error.hpp"
#include "hw/ris/serial_panel.hpp"

namespace airsum::hw {

class EmulatedPanel::Firmware {
 public:
  Firmware(int master_fd, int slave_fd, double switch_s,
           std::function<void(const RisPattern&)> on_pattern_latched)
      : master_(io_, master_fd),
        slave_(io_, slave_fd),
        switch_s_(switch_s),
        on_pattern_latched_(std::move(on_pattern_latched)) {
    start_read();
    thread_ = std::jthread([this] { io_.run(); });
  }

  Firmware(const Firmware&) = delete;
  Firmware& operator=(const Firmware&) = delete;
  ~Firmware() { io_.stop(); }

 private:
  void start_read() {
    boost::asio::async_read_until(master_, boost::asio::dynamic_buffer(rx_buffer_), '\n',
                                  [this](boost::system::error_code error, std::size_t byte_count) {
                                    if (error) return;
                                    const std::string reply = handle_command(
                                        boost::trim_copy(rx_buffer_.substr(0, byte_count)));
                                    rx_buffer_.erase(0, byte_count);
                                    boost::asio::write(master_, boost::asio::buffer(reply), error);
                                    start_read();
                                  });
  }

  /// Returns the response, which is empty for an invalid command.
  std::string handle_command(const std::string& line) {
    if (line == "?Pattern") return "#0X" + format_hex_pattern(pattern_) + "\n";
    const bool is_reset = line == "!Reset";
    const auto pattern = line.starts_with("!0x") ? parse_hex_pattern(line.substr(3)) : std::nullopt;
    if (!pattern && !is_reset) return "";
    std::this_thread::sleep_for(std::chrono::duration<double>(switch_s_));
    pattern_ = pattern.value_or(kPanelShape.make_default_pattern());
    on_pattern_latched_(pattern_);
    return is_reset ? "airsum's emulated panel\n#READY!\n" : "#OK\n";
  }

  boost::asio::io_context io_;
  boost::asio::posix::stream_descriptor master_;
  /// Kept open, because reading master_ fails if no slave is open.
  boost::asio::posix::stream_descriptor slave_;
  double switch_s_;
  std::function<void(const RisPattern&)> on_pattern_latched_;
  RisPattern pattern_ = kPanelShape.make_default_pattern();
  std::string rx_buffer_;
  std::jthread thread_;
};

EmulatedPanel::EmulatedPanel(double switch_s,
                             std::function<void(const RisPattern&)> on_pattern_latched) {
  int master_fd = 0;
  int slave_fd = 0;
  std::array<char, 256> name{};
  if (::openpty(&master_fd, &slave_fd, name.data(), nullptr, nullptr) != 0) {
    throw RunError("cannot create a pseudo-terminal for the emulated panel: " +
                   std::generic_category().message(errno));
  }
  port_ = name.data();
  firmware_ =
      std::make_unique<Firmware>(master_fd, slave_fd, switch_s, std::move(on_pattern_latched));
}

EmulatedPanel::~EmulatedPanel() = default;

}  // namespace airsum::hw
