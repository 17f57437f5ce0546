#include "records/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace airsum::records {
namespace {

constexpr std::size_t kMaxListedItems = 16;
constexpr std::size_t kMaxWarningCount = 200;

std::string join_items(std::span<const std::string> items) {
  const std::size_t count = std::min(items.size(), kMaxListedItems);
  return fmt::format("{}{}", fmt::join(items.first(count), ", "),
                     count < items.size() ? fmt::format(" and {} more", items.size() - count) : "");
}

std::string list_counts(std::span<const std::pair<std::string, std::size_t>> counts,
                        std::string_view unit) {
  std::vector<std::string> items;
  for (const auto& [column, count] : counts)
    items.push_back(fmt::format("'{:.40}' ({} {})", column, count, unit));
  return join_items(items);
}

}  // namespace

std::vector<Warning> describe_table_changes(const learning::DataInfo& info) {
  std::vector<Warning> warnings;
  if (!info.table) return warnings;
  const learning::TableInfo& table = *info.table;
  if (table.unlabelled_row_count > 0) {
    warnings.push_back(
        {"unlabelled_rows",
         fmt::format("{} of {} rows have no label in column '{:.40}', and are skipped",
                     table.unlabelled_row_count, table.unlabelled_row_count + table.row_count,
                     table.label_column)});
  }
  if (!table.category_counts.empty()) {
    warnings.push_back(
        {"text_columns_encoded",
         "text columns are one-hot encoded: " + list_counts(table.category_counts, "categories")});
  }
  if (!table.single_values.empty()) {
    std::vector<std::string> items;
    items.reserve(table.single_values.size());
    for (const auto& [column, value] : table.single_values)
      items.push_back(fmt::format("'{:.40}' in '{:.40}'", value, column));
    warnings.push_back(
        {"single_values",
         "these classes or categories occur in one row only, and may be misspelled: " +
             join_items(items)});
  }
  if (!table.missing_counts.empty()) {
    warnings.push_back(
        {"missing_values_imputed", "missing values are imputed with the training mean: " +
                                       list_counts(table.missing_counts, "missing")});
  }
  return warnings;
}

std::optional<Warning> find_missing_devices(const Summary& summary,
                                            const SummaryConfig& summary_config) {
  const Participation& participation = summary.participation;
  if (participation.partial_round_count == 0) return std::nullopt;
  std::vector<std::string> items;
  const std::vector round_counts =
      participation.count_device_rounds(summary.rounds_completed, summary_config.device_count);
  for (const DeviceId device_id : make_device_ids(round_counts.size())) {
    const std::int64_t count = round_counts[device_id.get_index()];
    if (!participation.are_absences_known || count == summary.rounds_completed ||
        (summary_config.is_digital_uplink && count > 0))
      continue;
    items.push_back(fmt::format("device {} participated in {}", device_id.get_number(), count));
  }
  if (summary_config.is_digital_uplink && items.empty()) return std::nullopt;
  return Warning{
      "missing_devices",
      fmt::format("{} of {} applied rounds had fewer than {} senders{}{}",
                  participation.partial_round_count, summary.rounds_completed,
                  summary_config.device_count, items.empty() ? "" : ": ", join_items(items))};
}

std::optional<Warning> find_excluded_devices(const Participation& participation) {
  if (participation.exclusion_counts.empty()) return std::nullopt;
  std::vector<std::string> items;
  items.reserve(participation.exclusion_counts.size());
  for (const auto& [number, count] : participation.exclusion_counts)
    items.push_back(fmt::format("device {} from {} round{}", number, count, count == 1 ? "" : "s"));
  return Warning{"excluded_devices",
                 fmt::format("the server excluded devices with an unusable link: {}. The column "
                             "failure_codes of rounds.csv has the causes",
                             join_items(items))};
}

std::optional<Warning> find_biased_mean(const RoundRecord& record, std::string_view scheme_name) {
  constexpr double kTolerance = 0.01;
  // These weight all rows equally in every frame. Under fading the recorded weights still differ,
  // because a device and the server average over different frames.
  constexpr std::array<std::string_view, 3> kUnbiasedSchemes{"cda-f", "cda-a", "sci"};
  if (std::ranges::contains(kUnbiasedSchemes, scheme_name)) return std::nullopt;
  const auto row_count = static_cast<double>(record.devices.size());
  double min_weight = 1e300;
  double max_weight = 0;
  double total_weight = 0;
  for (const DeviceRecord& device : record.devices) {
    if (!device.weight) return std::nullopt;
    min_weight = std::min(min_weight, *device.weight * row_count);
    max_weight = std::max(max_weight, *device.weight * row_count);
    total_weight += *device.weight;
  }
  if (min_weight > 1 - kTolerance && max_weight < 1 + kTolerance) return std::nullopt;
  return Warning{
      "biased_mean",
      fmt::format(
          R"(power.scheme = "{}" does not return the mean: it weights the rows by {:.2f} to {:.2f} times 1 / K, )"
          "and equal rows would give {:.2f} of their mean. cda-f and sci return the mean",
          scheme_name, min_weight, max_weight, total_weight)};
}

Warning make_unverified_data_warning() {
  return {"unverified_data",
          "the checkpoint or journal has no checksums, so task.data and task.model could not be "
          "verified"};
}

void merge_warnings(std::vector<Warning>& list, std::span<const Warning> warnings) {
  for (const Warning& warning : warnings) {
    if (list.size() < kMaxWarningCount && !std::ranges::contains(list, warning))
      list.push_back(warning);
  }
}

}  // namespace airsum::records
