#include "report/format.hpp"

#include <fmt/format.h>

#include <array>

namespace airsum::report {

std::string format_si(double value, const char* unit) {
  constexpr std::array kPrefixes{"", "m", "u", "n", "p"};
  std::size_t prefix = 0;
  for (; value > 0 && value < 1 && prefix + 1 < kPrefixes.size(); ++prefix) value *= 1000;
  if (value >= 100) return fmt::format("{:.0f} {}{}", value, kPrefixes.at(prefix), unit);
  return fmt::format("{:.3g} {}{}", value, kPrefixes.at(prefix), unit);
}

std::string describe_link(const LinkDescription& link, std::optional<int> min_sender_count,
                          std::optional<int> max_sender_count) {
  const int min = min_sender_count.value_or(link.device_count);
  const int max = max_sender_count.value_or(link.device_count);
  std::string senders;
  if (min < link.device_count)
    senders = min == max ? fmt::format("{} of ", min) : fmt::format("{} to {} of ", min, max);
  return fmt::format("{}{} device{}, {}", senders, link.device_count,
                     link.device_count == 1 ? "" : "s", link.medium);
}

}  // namespace airsum::report
