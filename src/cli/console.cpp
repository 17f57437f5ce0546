#include "cli/console.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include <spdlog/spdlog.h>
#include <algorithm>
#include "core/error.hpp"

namespace airsum::cli {
namespace {

std::atomic<int> output_error = 0;

}  // namespace

void protect_standard_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free descriptor, which is this one.
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

void write_text(std::FILE* stream, std::string_view text) {
  const bool is_written =
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  // Writing to a disconnected terminal fails with EIO.
  if (!is_written && stream == stdout && errno != EPIPE && errno != EIO) output_error = errno;
}

void print_warnings(std::span<const Warning> warnings) {
  for (const Warning& warning : warnings) {
    // A column's name must not send control sequences to the terminal.
    std::string message = warning.message;
    std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, '?');
    spdlog::warn("{}", message);
  }
}

void check_standard_output() {
  if (output_error == 0) return;
  throw RunError(fmt::format("cannot write to standard output: {}", std::strerror(output_error)));
}

}  // namespace airsum::cli
