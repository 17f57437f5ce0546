#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace airsum::io {

/// Receives the 1-based row number and the cells of a row.
using CsvRowCallback = std::function<void(std::size_t, std::vector<std::string>&)>;

/// Reads text separated by commas, semicolons, tabs or vertical bars. Trims cells and skips empty
/// rows. If `is_growing`, also skips a last row without a line terminator.
void read_csv(const std::filesystem::path& path, std::size_t max_bytes,
              const CsvRowCallback& on_row, bool is_growing = false);

/// Quotes `text` and escapes it so that a spreadsheet does not evaluate it as a formula.
std::string quote_csv_cell(const std::string& text);

/// Appends a comma and a number for each value. An unset value gives an empty cell.
void append_csv_cells(std::string& row, std::initializer_list<std::optional<double>> values);

}  // namespace airsum::io
