#pragma once

#include <fmt/core.h>

#include <limits>

#include "core/units.hpp"
#include "io/json.hpp"

namespace airsum::records {

/// Bounds the ticks of a file, so that sums of ticks and durations cannot overflow.
inline constexpr Tick kMaxRecordedTick = Tick{1} << 61;

/// Throws FormatError, which includes `name`, unless `json` is a `Number` within the bounds.
template <class Number>
Number parse_number(const io::Json& json, std::string_view name,
                    Number min_value = std::numeric_limits<Number>::lowest(),
                    Number max_value = std::numeric_limits<Number>::max()) {
  constexpr bool kIsInteger = std::is_integral_v<Number>;
  if (kIsInteger ? json.is_number_integer() : json.is_number()) {
    const auto value = json.get<double>();
    if (value >= static_cast<double>(min_value) && value <= static_cast<double>(max_value))
      return json.get<Number>();
  }
  throw FormatError(fmt::format("{}={:.40} is out of range: expected {} from {} to {}", name,
                                json.dump(-1, ' ', true), kIsInteger ? "an integer" : "a number",
                                min_value, max_value));
}

/// Applies `parse_number` to the member `key` of `object`.
template <class Number>
Number parse_member(const io::Json& object, const char* key, Number min_value, Number max_value) {
  return parse_number(object.at(key), key, min_value, max_value);
}

/// Throws FormatError unless `json` is an array of `min_size` to `max_size` elements.
inline const io::Json& require_array(const io::Json& json, std::string_view name,
                                     std::size_t min_size, std::size_t max_size) {
  if (json.is_array() && json.size() >= min_size && json.size() <= max_size) return json;
  throw FormatError(
      fmt::format("invalid {}: expected an array of {} to {} elements", name, min_size, max_size));
}
const io::Json& require_array(io::Json&& json, std::string_view name, std::size_t min_size,
                              std::size_t max_size) = delete;

/// Parses a positive divisor. JSON null stands for the infinite divisor of all-zero gradients.
inline double parse_divisor(const io::Json& object, const char* key) {
  using Limits = std::numeric_limits<double>;
  return object.at(key).is_null() ? Limits::infinity()
                                  : parse_member(object, key, Limits::min(), Limits::max());
}

}  // namespace airsum::records
