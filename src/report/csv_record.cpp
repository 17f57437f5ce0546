#include "report/csv_record.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>

#include "io/csv.hpp"
#include "records/file_names.hpp"
#include "report/page.hpp"

namespace airsum::report {

void CsvRecord::read_file(const std::filesystem::path& path,
                          const std::function<void(const CsvRecord&)>& on_row) {
  if (!exists(path)) return;
  CsvRecord record;
  record.path_ = path;
  const auto handle_row = [&](std::size_t row, std::vector<std::string>& cells) {
    while (cells.back().empty()) cells.pop_back();
    record.row_number_ = row;
    record.cells_ = cells;
    if (!record.column_names_.empty()) return on_row(record);
    if (cells.size() < 2) return;  // Skip a title row
    for (std::string& cell : cells) {
      boost::to_lower(cell);
      record.column_indices_.emplace(cell, record.column_indices_.size());
    }
    record.column_names_ = cells;
  };
  const bool is_being_written = !exists(path.parent_path() / records::kSummaryFileName);
  io::read_csv(path, std::numeric_limits<std::size_t>::max(), handle_row, is_being_written);
}

std::size_t CsvRecord::find_column(std::string_view column_name) const {
  if (const auto found = column_indices_.find(column_name); found != column_indices_.end())
    return found->second;
  throw InputError(
      fmt::format("cannot read {}: it has no column '{}'", path_.string(), column_name));
}

std::string_view CsvRecord::get_text(std::size_t column) const {
  if (column >= cells_.size()) return {};
  return std::string_view(cells_[column]).substr(cells_[column].starts_with('\'') ? 1 : 0);
}

double CsvRecord::get_number(std::size_t column) const {
  const std::string_view cell = get_text(column);
  double value = kMissingValue;
  if (std::from_chars(cell.begin(), cell.end(), value).ptr != cell.end()) {
    throw_invalid_cell(column, "a number with a decimal point");
  }
  return value;
}

int CsvRecord::get_positive_integer(std::string_view column_name) const {
  const double value = (*this)[column_name];
  if (!(value >= 1 && value <= 1e7))
    throw_invalid_cell(find_column(column_name), "from 1 to 10 million");
  return static_cast<int>(value);
}

void CsvRecord::throw_invalid_cell(std::size_t column, const char* expected) const {
  throw InputError(fmt::format("cannot read {}: {} in row {} must be {}, not '{}'", path_.string(),
                               column_names_[column], row_number_, expected,
                               get_text(column).substr(0, 40)));
}

io::Json read_json_object(const std::filesystem::path& path, int max_format) {
  if (!exists(path)) return io::Json::object();
  return io::read_json(path, 16UZ << 20, [&](io::Json json) {
    if (json.at("format") > max_format)
      throw FormatError(describe_unsupported_format(json.at("format").dump(), max_format));
    return json;
  });
}

double get_json_number(const io::Json& object, const char* key) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<double>() : kMissingValue;
}

}  // namespace airsum::report
