#include "core/binary_archive.hpp"

#include <cmath>
#include <format>

namespace airsum {

void Archive::require_range(std::string_view field, double value, double min, double max) const {
  if (!is_reading_ || (value >= min && value <= max)) return;
  throw_out_of_range(field, std::format("{}", value), std::format("{}", min),
                     std::format("{}", max));
}

void Archive::require_positive(std::string_view field, double value) const {
  if (!is_reading_ || (std::isfinite(value) && value > 0)) return;
  throw FormatError(std::format("invalid {}={}: expected a finite number above 0", field, value));
}

void Archive::require_finite(std::string_view field, double value) const {
  if (!is_reading_ || std::isfinite(value)) return;
  throw FormatError(std::format("invalid {}={}: expected a finite number", field, value));
}

void Archive::require_end() const {
  if (!is_reading_ || input_.empty()) return;
  throw FormatError(
      std::format("input is too long: {} bytes follow the last field", input_.size()));
}

void Archive::throw_out_of_range(std::string_view field, std::string_view value,
                                 std::string_view min, std::string_view max) {
  throw FormatError(std::format("invalid {}={}: expected {} to {}", field, value, min, max));
}

void Archive::throw_truncated(std::uint64_t count, std::size_t element_bytes) const {
  const std::string factor = element_bytes == 1 ? "" : std::format(" x {}", element_bytes);
  throw FormatError(std::format("input is truncated: expected at least {}{} more bytes, got {}",
                                count, factor, input_.size()));
}

std::string describe_unsupported_format(std::string_view format, std::uint64_t max_format) {
  return std::format(
      "unsupported format {:.20}: the newest known format is {}, so it may need a later release "
      "of airsum",
      format, max_format);
}

}  // namespace airsum
