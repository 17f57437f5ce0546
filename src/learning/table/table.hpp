#pragma once

#include <filesystem>

#include "core/buffer.hpp"
#include "learning/table/table_settings.hpp"

namespace airsum::learning {

struct Column {
  std::string name;                     ///< From the header, or else its number from 1
  std::vector<std::string> categories;  ///< Ascending; empty for a numeric column
  Buffer<double> values;                ///< A number or a category's index; NaN if missing
};

/// The labelled rows of a user's table, in the selected columns.
struct Table {
  std::vector<Column> features;
  Column label;
  std::size_t unlabelled_row_count = 0;

  [[nodiscard]] std::size_t get_row_count() const { return label.values.size(); }
};

enum class LabelType : std::uint8_t { number, category };

/// Reads a CSV or .npy file. Throws InputError if any row or column cannot be interpreted safely.
Table read_table(const std::filesystem::path& path, const TableSettings& settings,
                 LabelType label_type);

}  // namespace airsum::learning
