#include "records/columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace airsum::records {

std::string column_getters::format_status(const RoundRecord& record) {
  return get_status_name(record.status);
}

std::string column_getters::format_failures(const RoundRecord& record) {
  std::string text;
  for (const protocol::AttemptFailure failure : record.failures) {
    if (!text.empty()) text += kFailureSeparator;
    text += protocol::format_failure(failure);
  }
  return text;
}

std::string column_getters::format_failure_codes(const RoundRecord& record) {
  std::vector<std::string_view> codes;
  for (const auto* failures : {&record.failures, &record.frame_failures}) {
    for (const protocol::AttemptFailure failure : *failures) {
      const std::string_view code = protocol::get_failure_info(failure.cause).code;
      if (!std::ranges::contains(codes, code)) codes.push_back(code);
    }
  }
  return fmt::to_string(fmt::join(codes, " "));
}

std::string column_getters::format_excluded_devices(const RoundRecord& record) {
  return fmt::to_string(
      fmt::join(record.excluded_devices | std::views::transform(&DeviceId::get_number), " "));
}

std::map<std::string, double> collect_link_metrics(const RoundRecord& record) {
  std::map<std::string, double> metrics;
  for (const RoundColumn& column : kRoundColumns) {
    if (!column.is_link_metric) continue;
    if (const OptionalMetric value = column.get_value(record)) metrics.emplace(column.name, *value);
  }
  return metrics;
}

}  // namespace airsum::records
