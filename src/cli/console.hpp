// Console output that never throws, so that a closed pipe or terminal cannot lose a run's records.
#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <span>
#include "core/warning.hpp"

namespace airsum::cli {

/// Ignores SIGPIPE, and opens /dev/null on any closed standard descriptor, so that a record file
/// cannot be opened on that descriptor.
void protect_standard_streams();

/// Writes and flushes `text`. A failure is stored for check_standard_output.
void write_text(std::FILE* stream, std::string_view text);

/// Writes to standard output.
template <class... Arguments>
void print_output(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write_text(stdout, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Writes to standard error.
template <class... Arguments>
void print_message(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write_text(stderr, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Writes to standard error.
void print_warnings(std::span<const Warning> warnings);

/// Throws RunError if a write to standard output failed with an error other than EPIPE or EIO.
void check_standard_output();

}  // namespace airsum::cli
