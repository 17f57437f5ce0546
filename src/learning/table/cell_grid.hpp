#pragma once

#include <bit>
#include <cmath>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/buffer.hpp"

namespace airsum::learning {

inline constexpr std::size_t kMaxTableColumns = 262'144;

/// A number, or a NaN whose payload identifies a text. Texts that differ in case have one id.
struct Cell {
  static constexpr std::uint32_t kEmptyId = 0;
  static constexpr std::uint32_t kMissingId = 1;  ///< NA, NaN, null and the like

  double value;

  static Cell from_text_id(std::uint32_t id) {
    return {std::bit_cast<double>(0x7FF8ULL << 48 | id)};
  }
  [[nodiscard]] std::uint32_t get_text_id() const { return static_cast<std::uint32_t>(get_key()); }
  /// Equal for equal cells.
  [[nodiscard]] std::uint64_t get_key() const { return std::bit_cast<std::uint64_t>(value); }
  [[nodiscard]] bool is_number() const { return !std::isnan(value); }
  [[nodiscard]] bool is_empty() const { return !is_number() && get_text_id() == kEmptyId; }
  [[nodiscard]] bool is_text() const { return !is_number() && get_text_id() > kMissingId; }
};

/// Every row of a CSV or .npy file, titles and header included. Rows and columns count from 0.
class CellGrid {
 public:
  explicit CellGrid(std::filesystem::path path);

  [[nodiscard]] bool is_array() const { return is_array_; }
  [[nodiscard]] std::size_t get_row_count() const { return line_numbers_.size(); }
  [[nodiscard]] std::size_t get_line_number(std::size_t row) const { return line_numbers_[row]; }
  [[nodiscard]] std::size_t get_cell_count(std::size_t row) const {
    return offsets_[row + 1] - offsets_[row];
  }
  /// Without the empty cells at the row's end.
  [[nodiscard]] std::size_t get_trimmed_cell_count(std::size_t row) const;
  /// Empty beyond the row's end.
  [[nodiscard]] Cell get_cell(std::size_t row, std::size_t column) const {
    return column < get_cell_count(row) ? Cell{cells_[offsets_[row] + column]}
                                        : Cell::from_text_id(Cell::kEmptyId);
  }

  /// A text as it was first spelled, or a number in its shortest form.
  [[nodiscard]] std::string format_cell(Cell cell) const;
  /// Whether it is a text such as "-" or "None", which marks a missing value only among numbers.
  [[nodiscard]] bool is_placeholder(Cell cell) const;
  /// The first rows of a CSV file as they are written, for finding the header.
  [[nodiscard]] std::span<const std::vector<std::string>> get_leading_rows() const {
    return leading_rows_;
  }

  /// Throws InputError if a comma in the numbers of `columns` is ambiguous.
  void check_decimal_marks(std::span<const std::size_t> columns) const;

  /// Throws an InputError that names the file.
  [[noreturn]] void throw_read_error(std::string_view reason) const;

 private:
  /// The line of a column's first number of each form, or 0.
  struct DecimalMarks {
    std::size_t point_line = 0;
    std::size_t comma_line = 0;
    std::size_t ambiguous_line = 0;  ///< With a comma that may group thousands
    std::string ambiguous_text;
  };

  void read_array();
  void add_row(std::size_t line_number, const std::vector<std::string>& texts);
  Cell intern_text(const std::string& text);
  void record_decimal_mark(std::size_t line_number, std::size_t column, const std::string& text);

  std::filesystem::path path_;
  bool is_array_;
  Buffer<double> cells_;
  std::vector<std::size_t> offsets_{0};
  std::vector<std::size_t> line_numbers_;
  std::vector<std::string> texts_{"", "NA"};
  std::unordered_map<std::string, std::uint32_t> text_ids_;
  std::vector<std::vector<std::string>> leading_rows_;
  std::vector<DecimalMarks> decimal_marks_;
};

}  // namespace airsum::learning
