#include "learning/table/cell_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <functional>

#include "core/error.hpp"
#include "io/csv.hpp"
#include "io/npy.hpp"

namespace airsum::learning {
namespace {

constexpr std::size_t kMaxTableBytes = 1UZ << 30;
constexpr std::size_t kMaxTableRows = 10'000'000;
constexpr double kMaxMagnitude = 1e30;
constexpr std::size_t kMaxLeadingRows = 200;
constexpr std::size_t kMaxLeadingCells = 1'000'000;

std::optional<double> parse_number(const std::string& text) {
  if (text.contains(',')) {
    std::string with_points = text;
    std::ranges::replace(with_points, ',', '.');
    return parse_number(with_points);
  }
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  const bool is_valid =
      result.ec == std::errc() && result.ptr == end && std::abs(value) < kMaxMagnitude;
  return is_valid ? std::optional(value + 0.0) : std::nullopt;  // -0 becomes 0
}

}  // namespace

CellGrid::CellGrid(std::filesystem::path path)
    : path_(std::move(path)), is_array_(boost::iequals(path_.extension().string(), ".npy")) {
  if (is_array_) {
    read_array();
    return;
  }
  text_ids_[""] = Cell::kEmptyId;
  for (const char* text : {"na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "?"})
    text_ids_[text] = Cell::kMissingId;
  io::read_csv(path_, kMaxTableBytes, std::bind_front(&CellGrid::add_row, this));
}

void CellGrid::read_array() {
  auto [column_count, values] = io::read_npy_as_double(path_, {kMaxTableRows, kMaxTableColumns});
  cells_ = std::move(values);
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    double& value = cells_[index];
    if (std::abs(value) >= kMaxMagnitude) {
      throw_read_error(fmt::format("the value at [{}, {}] is {}; magnitudes must be below 1e30",
                                   index / column_count, index % column_count, value));
    }
    value = std::isnan(value) ? Cell::from_text_id(Cell::kMissingId).value : value + 0.0;
  }
  while (offsets_.back() < cells_.size()) {
    line_numbers_.push_back(offsets_.size());
    offsets_.push_back(offsets_.back() + column_count);
  }
}

void CellGrid::add_row(std::size_t line_number, const std::vector<std::string>& texts) {
  if (get_row_count() == kMaxTableRows)
    throw_read_error(fmt::format("the table has more than {} rows", kMaxTableRows));
  if (texts.size() > kMaxTableColumns)
    throw_read_error(fmt::format("the table has more than {} columns", kMaxTableColumns));
  if (get_row_count() < kMaxLeadingRows && cells_.size() < kMaxLeadingCells)
    leading_rows_.push_back(texts);
  decimal_marks_.resize(std::max(decimal_marks_.size(), texts.size()));
  for (std::size_t column = 0; column < texts.size(); ++column) {
    const std::optional<double> number = parse_number(texts[column]);
    if (number) record_decimal_mark(line_number, column, texts[column]);
    cells_.push_back(number ? *number : intern_text(texts[column]).value);
  }
  offsets_.push_back(cells_.size());
  line_numbers_.push_back(line_number);
}

Cell CellGrid::intern_text(const std::string& text) {
  const auto [entry, is_new] = text_ids_.try_emplace(boost::to_lower_copy(text), texts_.size());
  if (is_new) texts_.push_back(text);
  return Cell::from_text_id(entry->second);
}

void CellGrid::record_decimal_mark(std::size_t line_number, std::size_t column,
                                   const std::string& text) {
  DecimalMarks& marks = decimal_marks_[column];
  if (marks.point_line == 0 && text.contains('.')) marks.point_line = line_number;
  const std::size_t comma = text.find(',');
  if (comma == std::string::npos) return;
  if (text.size() - comma != 4 || text.starts_with("0,") || text.starts_with("-0,")) {
    if (marks.comma_line == 0) marks.comma_line = line_number;
  } else if (marks.ambiguous_line == 0) {
    marks.ambiguous_line = line_number;
    marks.ambiguous_text = text;
  }
}

void CellGrid::check_decimal_marks(std::span<const std::size_t> columns) const {
  DecimalMarks all;
  for (const std::size_t column : columns) {
    if (column >= decimal_marks_.size()) continue;
    const DecimalMarks& marks = decimal_marks_[column];
    all.point_line = std::max(all.point_line, marks.point_line);
    all.comma_line = std::max(all.comma_line, marks.comma_line);
    if (all.ambiguous_line > 0) continue;
    all.ambiguous_line = marks.ambiguous_line;
    all.ambiguous_text = marks.ambiguous_text;
  }
  if (const std::size_t comma_line = std::max(all.comma_line, all.ambiguous_line);
      comma_line > 0 && all.point_line > 0) {
    throw_read_error(
        fmt::format("the table mixes decimal points (row {}) and commas (row {}); save it "
                    "with one decimal mark and no grouping",
                    all.point_line, comma_line));
  }
  if (all.ambiguous_line > 0 && all.comma_line == 0) {
    throw_read_error(
        fmt::format("in row {}, '{}' may have a decimal comma or a thousands separator; save it "
                    "with decimal points",
                    all.ambiguous_line, all.ambiguous_text));
  }
}

std::size_t CellGrid::get_trimmed_cell_count(std::size_t row) const {
  std::size_t count = get_cell_count(row);
  while (count > 0 && get_cell(row, count - 1).is_empty()) --count;
  return count;
}

std::string CellGrid::format_cell(Cell cell) const {
  return cell.is_number() ? fmt::to_string(cell.value) : texts_[cell.get_text_id()];
}

bool CellGrid::is_placeholder(Cell cell) const {
  return cell.is_text() &&
         std::ranges::any_of(std::array{"none", "-", "--", "."}, [&](const char* text) {
           return boost::iequals(texts_[cell.get_text_id()], text);
         });
}

void CellGrid::throw_read_error(std::string_view reason) const {
  throw InputError(fmt::format("cannot read {}: {}", path_.string(), reason));
}

}  // namespace airsum::learning
