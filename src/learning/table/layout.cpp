#include "learning/table/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <limits>
#include <map>
#include <set>

namespace airsum::learning {
namespace {

/// A candidate for the header is compared with this many rows below it.
constexpr std::size_t kSampleRowCount = 2000;

enum class RowKind : std::uint8_t {
  title,
  sparse,  ///< A title if a header follows, otherwise data
  header,
  ambiguous,
  data,
};

/// How the cells of one row compare with the columns below them.
struct RowEvidence {
  std::size_t filled_count = 0;
  std::size_t text_in_numbers_count = 0;
  std::size_t new_category_count = 0;    ///< Values that occur nowhere else in a text column
  std::size_t known_category_count = 0;  ///< Values that recur in their text column
  std::size_t outlier_count = 0;         ///< Numbers further from the column's range than its width
  bool has_fractional_column = false;
  std::vector<double> numbers;
};

void compare_with_column(const CellGrid& grid, std::size_t row, std::size_t column,
                         RowEvidence& evidence) {
  const Cell cell = grid.get_cell(row, column);
  evidence.filled_count += cell.is_empty() ? 0 : 1;
  if (cell.is_number()) evidence.numbers.push_back(cell.value);
  if (!cell.is_number() && (!cell.is_text() || grid.is_placeholder(cell))) return;
  std::size_t number_count = 0;
  std::size_t text_count = 0;
  std::size_t equal_count = 0;
  std::set<std::uint32_t> text_ids;
  double min = std::numeric_limits<double>::infinity();
  double max = -min;
  for (std::size_t below = row + 1; below < std::min(grid.get_row_count(), row + kSampleRowCount);
       ++below) {
    const Cell other = grid.get_cell(below, column);
    equal_count += other.get_key() == cell.get_key() ? 1 : 0;
    if (other.is_text()) {
      ++text_count;
      text_ids.insert(other.get_text_id());
    } else if (other.is_number()) {
      ++number_count;
      min = std::min(min, other.value);
      max = std::max(max, other.value);
      evidence.has_fractional_column |= other.value != std::floor(other.value);
    }
  }
  if (text_count > number_count) {
    // In a column of identifiers every value is new, so a new value is no evidence of a header.
    if (equal_count > 0) ++evidence.known_category_count;
    if (equal_count == 0 && 2 * text_ids.size() <= text_count) ++evidence.new_category_count;
  } else if (cell.is_text()) {
    ++(equal_count > 1 ? evidence.known_category_count : evidence.text_in_numbers_count);
  } else if (number_count > 0 && (cell.value < 2 * min - max || cell.value > 2 * max - min)) {
    ++evidence.outlier_count;
  }
}

bool is_increasing(std::span<const double> numbers) {
  return numbers.size() > 1 &&
         std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
}

bool has_constant_step(std::span<const double> numbers) {
  return is_increasing(numbers) &&
         std::ranges::adjacent_find(numbers, [&](double a, double b) {
           return std::abs((b - a) / (numbers[1] - numbers[0]) - 1) > 1e-6;
         }) == numbers.end();
}

/// Whether `numbers` increases like wavelengths or column indices, while the next rows do not.
bool is_sequence(const CellGrid& grid, std::size_t row, std::span<const double> numbers) {
  const auto is_sequential = [](std::span<const double> values) {
    return values.size() >= 10 ? is_increasing(values) : has_constant_step(values);
  };
  for (std::size_t below = row + 1; below < std::min(grid.get_row_count(), row + 4); ++below) {
    std::vector<double> others;
    for (std::size_t column = 0; column < grid.get_cell_count(below); ++column) {
      if (const Cell cell = grid.get_cell(below, column); cell.is_number())
        others.push_back(cell.value);
    }
    if (is_sequential(others)) return false;
  }
  return is_sequential(numbers);
}

/// For a row with no text that could be a name. Dropping it wrongly would lose an example.
RowKind classify_numeric_row(const RowEvidence& evidence, bool is_rising) {
  const std::span numbers = evidence.numbers;
  const bool is_numbering =
      is_rising && (numbers[0] == 0 || numbers[0] == 1) && numbers[1] == numbers[0] + 1;
  const bool has_outliers = 2 * evidence.outlier_count >= numbers.size() && is_increasing(numbers);
  if (is_rising && numbers.size() >= 10) return RowKind::header;
  if (is_numbering && numbers.size() >= 4) return RowKind::header;
  if (has_outliers) return is_rising && numbers.size() >= 3 ? RowKind::header : RowKind::ambiguous;
  return is_numbering && evidence.has_fractional_column ? RowKind::ambiguous : RowKind::data;
}

/// Whether the row is a header that omits the name of a first column of row numbers, as R writes
/// it.
bool omits_index_name(const CellGrid& grid, std::size_t row, std::size_t column_count) {
  if (grid.get_cell_count(row) + 1 != column_count || column_count < 3 ||
      row + 3 >= grid.get_row_count())
    return false;
  const double first = grid.get_cell(row + 1, 0).value;
  return grid.get_cell(row, 0).is_text() && first == 1 && grid.get_cell(row + 2, 0).value == 2 &&
         grid.get_cell(row + 3, 0).value == 3;
}

RowKind classify_row(const CellGrid& grid, std::size_t row, std::size_t column_count,
                     bool follows_header) {
  if (omits_index_name(grid, row, column_count)) return RowKind::header;
  RowEvidence evidence;
  for (std::size_t column = 0; column < std::min(column_count, grid.get_cell_count(row));
       ++column) {
    compare_with_column(grid, row, column, evidence);
  }
  const std::size_t name_count = evidence.text_in_numbers_count + evidence.new_category_count;
  const std::size_t known_count = evidence.known_category_count;
  const std::size_t number_count = evidence.numbers.size();
  if (grid.get_cell_count(row) < column_count || 2 * evidence.filled_count <= column_count) {
    if (known_count > 0) return RowKind::data;
    return grid.get_cell(row, 0).is_text() ? RowKind::title : RowKind::sparse;
  }
  if (number_count == 0 && (evidence.text_in_numbers_count > 0 || name_count > known_count))
    return RowKind::header;
  if (name_count > known_count + number_count && !follows_header) return RowKind::header;
  if (known_count > 0 || number_count == 0 || follows_header) return RowKind::data;
  const bool is_rising = is_sequence(grid, row, evidence.numbers);
  if (name_count == 0) return classify_numeric_row(evidence, is_rising);
  const bool has_numeric_names =
      2 * evidence.outlier_count >= number_count || (is_rising && number_count >= 3);
  return has_numeric_names ? RowKind::header : RowKind::ambiguous;
}

/// The most common row length, excluding trailing columns that are empty in all rows of that
/// length.
std::size_t count_columns(const CellGrid& grid) {
  std::map<std::size_t, std::pair<std::size_t, std::size_t>>
      lengths;  // Row count, maximum trimmed cell count
  for (std::size_t row = 0; row < grid.get_row_count(); ++row) {
    auto& [row_count, trimmed_count] = lengths[grid.get_cell_count(row)];
    ++row_count;
    trimmed_count = std::max(trimmed_count, grid.get_trimmed_cell_count(row));
  }
  return lengths.empty() ? 0 : std::ranges::max_element(lengths, {}, [](const auto& entry) {
                                 return entry.second;
                               })->second.second;
}

/// Of several header rows, such as names and units, the one with the names ranks highest.
std::pair<bool, std::size_t> rank_header(const std::vector<std::string>& names,
                                         const TableSettings& settings) {
  std::set distinct(names.begin(), names.end());
  distinct.erase("");
  const auto is_label = [&](const std::string& name) {
    return boost::iequals(name, settings.label.value_or(""));
  };
  return {std::ranges::any_of(distinct, is_label), distinct.size()};
}

void find_header(const CellGrid& grid, const TableSettings& settings, TableLayout& layout) {
  const std::span leading_rows = grid.get_leading_rows();
  std::optional<std::size_t> ambiguous_row;
  for (std::size_t row = 0; row < leading_rows.size(); ++row) {
    RowKind kind = classify_row(grid, row, layout.column_count, !layout.header.empty());
    if (settings.header && kind > RowKind::sparse && layout.header.empty()) {
      kind = *settings.header ? RowKind::header : RowKind::data;
    }
    if (kind == RowKind::data) break;
    if (kind == RowKind::ambiguous && !ambiguous_row) ambiguous_row = row;
    if (kind == RowKind::title && layout.header.empty() && layout.first_data_row == row)
      ++layout.first_data_row;
    if (kind != RowKind::header) continue;
    layout.first_data_row = row + 1;
    if (rank_header(leading_rows[row], settings) < rank_header(layout.header, settings)) continue;
    layout.header = leading_rows[row];
    if (omits_index_name(grid, row, layout.column_count))
      layout.header.insert(layout.header.begin(), "");
  }
  if (!ambiguous_row || !layout.header.empty()) return;
  const std::string text = fmt::format("{}", fmt::join(leading_rows[*ambiguous_row], ", "));
  grid.throw_read_error(
      fmt::format("row {} ({}) may be a header or data; set task.header to true or false",
                  grid.get_line_number(*ambiguous_row), text.substr(0, 80)));
}

}  // namespace

TableLayout detect_layout(const CellGrid& grid, const TableSettings& settings) {
  TableLayout layout{0, count_columns(grid), {}};
  if (layout.column_count < 2)
    grid.throw_read_error("the table has no rows with a feature and a label");
  find_header(grid, settings, layout);
  std::vector<std::string>& header = layout.header;
  while (header.size() > layout.column_count && header.back().empty()) header.pop_back();
  const std::size_t expected_count = std::max(layout.column_count, header.size());
  for (std::size_t row = layout.first_data_row; row < grid.get_row_count(); ++row) {
    if (grid.get_cell_count(row) >= expected_count &&
        grid.get_trimmed_cell_count(row) <= expected_count)
      continue;
    grid.throw_read_error(fmt::format(
        "row {} has {} cells, but {} {}", grid.get_line_number(row), grid.get_cell_count(row),
        header.empty() ? "the other rows have" : "the header has", expected_count));
  }
  layout.column_count = expected_count;
  return layout;
}

}  // namespace airsum::learning
