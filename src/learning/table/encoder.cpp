#include "learning/table/encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/threading/parallel.hpp"
#include "io/files.hpp"
#include "learning/partition.hpp"

namespace airsum::learning {
namespace {

constexpr std::size_t kMaxOneHotValues = 500'000'000;

/// Covers the parsed values, so it is independent of the separator, number format and header.
std::uint32_t compute_table_checksum(const Table& table) {
  std::uint32_t crc = compute_crc32(io::as_byte_view<double>(table.label.values));
  for (const Column& column : table.features)
    crc = compute_crc32(io::as_byte_view<double>(column.values), crc);
  return crc;
}

void collect_single_values(const Column& column, TableInfo& info) {
  if (column.categories.empty()) return;
  std::vector<std::size_t> counts(column.categories.size());
  for (const double value : column.values) {
    if (!std::isnan(value)) ++counts[static_cast<std::size_t>(value)];
  }
  for (std::size_t category = 0; category < counts.size(); ++category) {
    if (counts[category] == 1)
      info.single_values.emplace_back(column.name, column.categories[category]);
  }
}

}  // namespace

TableEncoder::TableEncoder(const Table& table, std::span<const std::uint32_t> training_rows)
    : table_(table) {
  std::size_t category_count = 0;
  for (const Column& column : table.features) category_count += column.categories.size();
  if (category_count * table.get_row_count() > kMaxOneHotValues) {
    throw InputError(
        fmt::format("one-hot encoding {} categories in {} rows exceeds the limit of {} values; "
                    "leave text columns out with task.feature_columns",
                    category_count, table.get_row_count(), kMaxOneHotValues));
  }
  for (const Column& column : table.features) {
    column.categories.empty() ? fit_numbers(column, training_rows)
                              : fit_categories(column, training_rows);
  }
  if (inputs_.empty()) throw InputError("the table's features have no value in any training row");
}

void TableEncoder::fit_numbers(const Column& column, std::span<const std::uint32_t> rows) {
  // Welford's update is exact for a constant column, and accurate for one with a large offset.
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (const std::uint32_t row : rows) {
    const double value = column.values[row];
    if (std::isnan(value)) continue;
    const double change = value - mean;
    mean += change / ++count;
    squares += change * (value - mean);
  }
  inputs_.push_back(
      {&column, std::nullopt, mean, std::sqrt(squares / static_cast<double>(rows.size()))});
}

void TableEncoder::fit_categories(const Column& column, std::span<const std::uint32_t> rows) {
  std::vector<double> counts(column.categories.size());
  for (const std::uint32_t row : rows) {
    if (!std::isnan(column.values[row])) ++counts[static_cast<std::size_t>(column.values[row])];
  }
  const double total = std::reduce(counts.begin(), counts.end());
  for (std::size_t category = 0; category < counts.size(); ++category) {
    if (counts[category] == 0) continue;
    const double mean = counts[category] / total;
    inputs_.push_back(
        {&column, category, mean,
         std::sqrt(counts[category] * (1 - mean) / static_cast<double>(rows.size()))});
  }
}

Buffer<float> TableEncoder::encode_rows(std::span<const std::uint32_t> rows) const {
  constexpr std::size_t kTileWidth = 16;  // A cache line of the output
  const std::size_t width = inputs_.size();
  Buffer<float> encoded(rows.size() * width);
  parallel_for_chunks(width, kTileWidth, rows.size(), [&](std::size_t first, std::size_t count) {
    for (std::size_t position = 0; position < rows.size(); ++position) {
      for (std::size_t index = first; index < first + count; ++index) {
        const auto& [column, category, mean, deviation] = inputs_[index];
        const double raw = column->values[rows[position]];
        const double value =
            category ? static_cast<double>(raw == static_cast<double>(*category)) : raw;
        encoded[position * width + index] =
            std::isnan(raw) || deviation == 0 ? 0 : static_cast<float>((value - mean) / deviation);
      }
    }
  });
  return encoded;
}

DataInfo TableEncoder::describe_data() const {
  TableInfo info{table_.label.name,
                 table_.label.categories,
                 {},
                 table_.get_row_count(),
                 table_.unlabelled_row_count,
                 {},
                 {}};
  for (const auto& [column, category, mean, deviation] : inputs_) {
    info.features.push_back({column->name, category.transform([&](std::size_t index) {
                               return column->categories[index];
                             }),
                             mean, deviation});
  }
  collect_single_values(table_.label, info);
  for (const Column& column : table_.features) {
    collect_single_values(column, info);
    const auto missing_count =
        std::ranges::count_if(column.values, [](double value) { return std::isnan(value); });
    if (missing_count > 0) info.missing_counts.emplace_back(column.name, missing_count);
    if (!column.categories.empty())
      info.category_counts.emplace_back(column.name, column.categories.size());
  }
  return {{{kTableChecksum, compute_table_checksum(table_)}}, std::move(info)};
}

DataSet split_table(const Table& table, Seed seed) {
  const Partition folds = partition_samples(
      PartitionKind::even, std::vector<std::uint8_t>(table.get_row_count()), 5, 0, seed);
  std::vector<std::uint32_t> training_rows;
  for (const auto& fold : std::span(folds).subspan(1)) training_rows.append_range(fold);
  const TableEncoder encoder(table, training_rows);
  const auto make_split = [&](std::span<const std::uint32_t> rows) {
    DatasetSplit split{{static_cast<std::int64_t>(encoder.get_feature_count())}, {}, {}};
    split.table = encoder.encode_rows(rows);
    for (const std::uint32_t row : rows)
      split.labels.push_back(static_cast<std::uint8_t>(table.label.values[row]));
    return split;
  };
  return {make_split(training_rows), make_split(folds.front()), encoder.describe_data()};
}

}  // namespace airsum::learning
