#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "io/json.hpp"
#include "records/columns.hpp"

namespace airsum::report {

/// One row of a CSV file in a run directory.
class CsvRecord {
 public:
  /// Calls `on_row` for each row after the header. A missing file has no rows.
  static void read_file(const std::filesystem::path& path,
                        const std::function<void(const CsvRecord&)>& on_row);

  /// Throws InputError if the file has no column `column_name`.
  [[nodiscard]] std::size_t find_column(std::string_view column_name) const;
  /// If the file has no column `column_name`, returns an index whose cells are all empty.
  [[nodiscard]] std::size_t find_optional_column(std::string_view column_name) const {
    return column_indices_.contains(column_name) ? find_column(column_name) : SIZE_MAX;
  }
  [[nodiscard]] const std::vector<std::string>& get_column_names() const { return column_names_; }

  /// Strips the leading apostrophe that escapes spreadsheet formulas.
  [[nodiscard]] std::string_view get_text(std::size_t column) const;
  /// Returns NaN for an empty cell.
  [[nodiscard]] double get_number(std::size_t column) const;
  [[nodiscard]] std::string_view get_text(std::string_view column_name) const {
    return get_text(find_column(column_name));
  }
  [[nodiscard]] double operator[](std::string_view column_name) const {
    return get_number(find_column(column_name));
  }
  /// For rounds.csv and devices.csv, whose column names are checked at compile time.
  [[nodiscard]] double get_round_value(records::RoundColumnId column) const {
    return (*this)[column->name];
  }
  [[nodiscard]] std::string_view get_round_text(records::RoundColumnId column) const {
    return get_text(column->name);
  }
  [[nodiscard]] double get_device_value(records::DeviceColumnId column) const {
    return (*this)[column->name];
  }
  /// For 1-based columns. Throws InputError unless the value is from 1 to 1e7.
  [[nodiscard]] int get_positive_integer(std::string_view column_name) const;

 private:
  [[noreturn]] void throw_invalid_cell(std::size_t column, const char* expected) const;

  std::filesystem::path path_;
  std::vector<std::string> column_names_;
  std::map<std::string, std::size_t, std::less<>> column_indices_;
  std::span<const std::string> cells_;
  std::size_t row_number_ = 0;
};

/// Returns an empty object if `path` does not exist.
io::Json read_json_object(const std::filesystem::path& path, int max_format);

/// Returns NaN if `key` is missing or null.
double get_json_number(const io::Json& object, const char* key);

}  // namespace airsum::report
