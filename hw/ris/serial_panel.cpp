#include "hw/ris/serial_panel.hpp"

#include <fmt/format.h>
#include <linux/serial.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/serial_port.hpp>
#include <boost/asio/write.hpp>

#include "core/error.hpp"
#include "core/host_clock.hpp"
#include "core/text.hpp"

namespace airsum::hw {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

class SerialPanel final : public RisDriver {
 public:
  SerialPanel(std::string port_name, double timeout_s)
      : port_name_(std::move(port_name)), timeout_s_(timeout_s), port_(io_) {
    using Port = asio::serial_port;
    try {
      port_.open(port_name_);
      if (::flock(port_.native_handle(), LOCK_EX | LOCK_NB) != 0)
        throw_error("is in use by another run");
      port_.set_option(Port::baud_rate(115'200));
      port_.set_option(Port::character_size(8));
      port_.set_option(Port::parity(Port::parity::none));
      port_.set_option(Port::stop_bits(Port::stop_bits::one));
      port_.set_option(Port::flow_control(Port::flow_control::hardware));
    } catch (const boost::system::system_error& error) {
      throw_error("cannot be opened as a serial port: " + error.code().message());
    }
    // Without this flag, an FTDI bridge holds each response for 16 ms. Other ports refuse it.
    if (serial_struct serial{}; ::ioctl(port_.native_handle(), TIOCGSERIAL, &serial) == 0) {
      serial.flags |= ASYNC_LOW_LATENCY;
      ::ioctl(port_.native_handle(), TIOCSSERIAL, &serial);
    }
    ::tcflush(port_.native_handle(), TCIOFLUSH);
    // The leading newline terminates a partial command from an earlier program. The loop skips the
    // banner of a panel that has just booted.
    send_command("\n?Pattern");
    while (!parse_pattern_response(read_line())) {
    }
  }

  // close() blocks until the output has drained, which takes 30 s if the panel has stalled.
  ~SerialPanel() override { ::tcflush(port_.native_handle(), TCOFLUSH); }

  void set_pattern(const RisPattern& pattern) override {
    send_command("!0x" + format_hex_pattern(pattern));
    if (read_line() != "#OK") throw_malformed_response();
    pattern_ = pattern;
  }

  void verify_pattern() override {
    send_command("?Pattern");
    const std::optional<RisPattern> latched = parse_pattern_response(read_line());
    if (!latched) throw_malformed_response();
    if (latched != pattern_)
      throw_error("read back a pattern that differs from the one that was set");
  }

 private:
  static constexpr std::size_t kMaxLineBytes = 4096;

  static std::optional<RisPattern> parse_pattern_response(const std::string& line) {
    return boost::istarts_with(line, "#0x") ? parse_hex_pattern(line.substr(3)) : std::nullopt;
  }

  [[noreturn]] void throw_error(const std::string& reason) const {
    throw RunError(fmt::format("the RIS panel at {} {}", port_name_, reason));
  }

  [[noreturn]] void throw_malformed_response() const {
    throw_error(fmt::format(
        "sent a malformed response, '{}'; check its cable and that it runs at 115200 baud",
        sanitize_text(last_line_.empty() ? rx_buffer_ : last_line_, 70)));
  }

  /// Runs the asynchronous operation that `initiate` starts, until the deadline of the last
  /// command.
  template <class Initiator>
  std::size_t run_until_deadline(const Initiator& initiate) {
    std::optional<error_code> result;
    std::size_t byte_count = 0;
    initiate([&](error_code error, std::size_t bytes) {
      result = error;
      byte_count = bytes;
    });
    io_.restart();
    io_.run_until(deadline_);
    const bool is_timed_out = !result;
    if (is_timed_out) {
      port_.cancel();
      io_.restart();
      io_.run();
    }
    if (result == asio::error::not_found || (is_timed_out && !(last_line_ + rx_buffer_).empty()))
      throw_malformed_response();
    if (is_timed_out)
      throw_error(fmt::format("did not respond within {} s (ris.timeout_s)", timeout_s_));
    if (result != error_code())
      throw_error("was disconnected: " + result.value_or(error_code()).message());
    return byte_count;
  }

  void send_command(std::string line) {
    line += '\n';
    last_line_.clear();
    deadline_ = make_deadline(timeout_s_);
    run_until_deadline(
        [&](auto handler) { asio::async_write(port_, asio::buffer(line), handler); });
  }

  /// Returns the next non-empty line.
  const std::string& read_line() {
    for (;;) {
      const std::size_t byte_count = run_until_deadline([&](auto handler) {
        asio::async_read_until(port_, asio::dynamic_buffer(rx_buffer_, kMaxLineBytes), '\n',
                               handler);
      });
      const std::string line = boost::trim_copy(rx_buffer_.substr(0, byte_count));
      rx_buffer_.erase(0, byte_count);
      if (!line.empty()) return last_line_ = line;
    }
  }

  std::string port_name_;
  double timeout_s_;
  asio::io_context io_;
  asio::serial_port port_;
  HostClock::time_point deadline_;
  RisPattern pattern_;
  std::string rx_buffer_;  ///< Received bytes not yet consumed
  std::string last_line_;  ///< Last line received since the last command
};

}  // namespace

std::string format_hex_pattern(const RisPattern& pattern) {
  std::string bytes(pattern.size() / 8, 0);
  for (std::size_t n = 0; n < pattern.size(); ++n) {
    bytes[n / 8] = static_cast<char>(bytes[n / 8] << 1 | pattern[n]);
  }
  return boost::algorithm::hex(bytes);
}

std::optional<RisPattern> parse_hex_pattern(std::string_view digits) {
  if (4 * std::ssize(digits) != kPanelShape.element_count ||
      !boost::all(digits, boost::is_xdigit())) {
    return std::nullopt;
  }
  const std::string bytes = boost::algorithm::unhex(std::string(digits));
  RisPattern pattern(kPanelShape.element_count);
  for (std::size_t n = 0; n < pattern.size(); ++n) pattern[n] = bytes[n / 8] >> (7 - n % 8) & 1;
  return pattern;
}

std::unique_ptr<RisDriver> open_serial_panel(const std::string& port, double timeout_s) {
  return std::make_unique<SerialPanel>(port, timeout_s);
}

}  // namespace airsum::hw
