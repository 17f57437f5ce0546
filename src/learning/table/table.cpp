#include "learning/table/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <limits>
#include <ranges>
#include <set>

#include "core/error.hpp"
#include "core/threading/parallel.hpp"
#include "learning/table/layout.hpp"

namespace airsum::learning {
namespace {

constexpr std::size_t kMinRowCount = 5;
constexpr std::size_t kMaxClassCount = 256;
constexpr std::size_t kMaxCategoryCount = 1000;
/// Numbers mixed with text, such as 2, 3 and "5+", are categories only up to this many values.
constexpr std::size_t kMaxMixedCategoryCount = 32;
constexpr std::size_t kMaxListedColumns = 40;
constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// The cells of one column, in the labelled rows.
struct ColumnCells {
  std::vector<Cell> cells;
  std::size_t number_count = 0;
  std::size_t text_count = 0;
  std::optional<std::size_t> first_text;  ///< Index of the first text that is not a placeholder

  [[nodiscard]] bool is_numeric() const {
    return text_count == 0 || (number_count > 0 && !first_text);
  }
};

/// How often each number or text occurs, by Cell::get_key.
using ValueCounts = std::unordered_map<std::uint64_t, std::size_t>;

ValueCounts count_values(const ColumnCells& column) {
  ValueCounts counts;
  for (const Cell cell : column.cells) {
    if (cell.is_number() || cell.is_text()) ++counts[cell.get_key()];
  }
  return counts;
}

class TableReader {
 public:
  TableReader(const std::filesystem::path& path, const TableSettings& settings)
      : settings_(settings), grid_(path), layout_(detect_layout(grid_, settings)) {}

  Table read(LabelType label_type) {
    const std::size_t label_index =
        settings_.label ? find_column("task.label", *settings_.label) : layout_.column_count - 1;
    std::vector<std::size_t> indices = select_features(label_index);
    Table table;
    table.unlabelled_row_count = select_labelled_rows(label_index, label_type);
    table.label = read_label(label_index, label_type);
    table.features.resize(indices.size());
    std::vector<std::string> errors(indices.size());
    parallel_for(indices.size(), rows_.size(),
                 [&](std::size_t i) { errors[i] = read_feature(indices[i], table.features[i]); });
    report_unusable_columns(table, errors);
    indices.push_back(label_index);
    grid_.check_decimal_marks(indices);
    return table;
  }

 private:
  [[nodiscard]] std::string get_name(std::size_t index) const {
    const bool is_named = !layout_.header.empty() && !layout_.header[index].empty();
    return is_named ? layout_.header[index] : std::to_string(index + 1);
  }

  [[nodiscard]] std::string describe_column(std::size_t index) const {
    return fmt::format(
        "column {}{}", index + 1,
        layout_.header.empty() ? "" : fmt::format(" ('{:.40}')", layout_.header[index]));
  }

  [[nodiscard]] std::string describe_text(std::size_t index, const ColumnCells& column) const {
    const std::size_t position = column.first_text.value_or(0);
    return fmt::format("in row {}, {} contains '{:.40}'", grid_.get_line_number(rows_[position]),
                       describe_column(index), grid_.format_cell(column.cells[position]));
  }

  [[nodiscard]] std::size_t find_column(const char* key, const std::string& name) const {
    const std::span header = layout_.header;
    const auto is_match = [&](const std::string& other) { return boost::iequals(name, other); };
    if (std::ranges::count(header, name) == 1)
      return std::ranges::find(header, name) - header.begin();
    const auto match_count = std::ranges::count_if(header, is_match);
    if (match_count == 1) return std::ranges::find_if(header, is_match) - header.begin();
    std::size_t number = 0;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data(), end, number).ptr == end && number >= 1 &&
        number <= layout_.column_count)
      return number - 1;
    if (match_count > 1)
      throw InputError(fmt::format("{} has '{}', which names {} columns; give its number", key,
                                   name, match_count));
    throw InputError(
        fmt::format("{} has '{}', but the table has {} columns{}{}", key, name,
                    layout_.column_count, header.empty() ? " and no header" : ": ",
                    fmt::join(header.first(std::min(header.size(), kMaxListedColumns)), ", ")));
  }

  [[nodiscard]] std::vector<std::size_t> select_features(std::size_t label_index) const {
    std::vector<std::size_t> indices;
    if (!settings_.feature_columns) {
      // pandas writes its index with no name, and reads it back as "Unnamed: 0".
      const bool has_index = !layout_.header.empty() &&
                             (layout_.header[0].empty() || layout_.header[0] == "Unnamed: 0");
      for (std::size_t index = has_index ? 1 : 0; index < layout_.column_count; ++index) {
        if (index != label_index) indices.push_back(index);
      }
      if (indices.empty())
        grid_.throw_read_error("the table has no feature column besides the label");
      return indices;
    }
    std::set<std::size_t> used{label_index};
    for (const std::string& name : *settings_.feature_columns) {
      indices.push_back(find_column("task.feature_columns", name));
      if (used.insert(indices.back()).second) continue;
      throw InputError(fmt::format(
          "task.feature_columns has '{}'{}", name,
          indices.back() == label_index ? ", which is the label (task.label)" : " twice"));
    }
    return indices;
  }

  /// Returns the number of unlabelled rows.
  std::size_t select_labelled_rows(std::size_t label_index, LabelType label_type) {
    for (std::size_t row = layout_.first_data_row; row < grid_.get_row_count(); ++row) {
      const Cell cell = grid_.get_cell(row, label_index);
      const bool is_missing_number = label_type == LabelType::number && grid_.is_placeholder(cell);
      if (cell.is_number() || (cell.is_text() && !is_missing_number)) rows_.push_back(row);
    }
    const std::size_t row_count = grid_.get_row_count() - layout_.first_data_row;
    if (rows_.empty() && row_count > 0) {
      grid_.throw_read_error(
          fmt::format("the label, {}, is empty in every row; name another in task.label",
                      describe_column(label_index)));
    }
    if (rows_.size() < kMinRowCount) {
      grid_.throw_read_error(
          fmt::format("at least {} rows with a label are required, but the table has {}",
                      kMinRowCount, rows_.size()));
    }
    return row_count - rows_.size();
  }

  [[nodiscard]] ColumnCells collect_cells(std::size_t index) const {
    ColumnCells column;
    column.cells.reserve(rows_.size());
    for (const std::size_t row : rows_) {
      const Cell cell = grid_.get_cell(row, index);
      column.number_count += cell.is_number() ? 1 : 0;
      column.text_count += cell.is_text() ? 1 : 0;
      if (!column.first_text && cell.is_text() && !grid_.is_placeholder(cell))
        column.first_text = column.cells.size();
      column.cells.push_back(cell);
    }
    return column;
  }

  static void store_numbers(const ColumnCells& column, Column& out) {
    out.values.resize(column.cells.size());
    std::ranges::transform(column.cells, out.values.begin(),
                           [](Cell cell) { return cell.is_number() ? cell.value : kMissing; });
  }

  /// Numbers rank by value if the column has no text. Otherwise all rank as lower-case text.
  void store_categories(const ColumnCells& column, ValueCounts indices, Column& out) const {
    std::set<std::tuple<std::string, double, std::uint64_t>> ranking;
    for (const std::uint64_t key : indices | std::views::keys) {
      const Cell cell{std::bit_cast<double>(key)};
      ranking.emplace(column.text_count > 0 ? boost::to_lower_copy(grid_.format_cell(cell)) : "",
                      cell.is_number() ? cell.value : 0, key);
    }
    for (const std::uint64_t key : ranking | std::views::elements<2>) {
      indices[key] = out.categories.size();
      out.categories.push_back(grid_.format_cell({std::bit_cast<double>(key)}));
    }
    out.values.resize(column.cells.size());
    std::ranges::transform(column.cells, out.values.begin(), [&](Cell cell) {
      return cell.is_number() || cell.is_text() ? static_cast<double>(indices[cell.get_key()])
                                                : kMissing;
    });
  }

  [[nodiscard]] Column read_label(std::size_t index, LabelType label_type) const {
    const ColumnCells column = collect_cells(index);
    Column label{get_name(index), {}, {}};
    if (label_type == LabelType::number) {
      if (column.text_count > 0) {
        grid_.throw_read_error(
            describe_text(index, column) +
            ", but the regression needs labels that are numbers; name their column in task.label");
      }
      store_numbers(column, label);
      return label;
    }
    const ValueCounts counts = count_values(column);
    if (counts.size() < 2 || counts.size() > kMaxClassCount) {
      grid_.throw_read_error(fmt::format(
          R"(the label, {}, has {} distinct values, and a classifier takes 2 to {}. Name another in task.label, or use task.name = "regression")",
          describe_column(index), counts.size(), kMaxClassCount));
    }
    if (counts.size() == rows_.size()) {
      grid_.throw_read_error(fmt::format(
          R"(the label, {}, differs in every row. Name another in task.label, or use task.name = "regression")",
          describe_column(index)));
    }
    store_categories(column, counts, label);
    return label;
  }

  /// Returns why the column is unusable, or an empty string.
  std::string read_feature(std::size_t index, Column& out) const {
    const ColumnCells column = collect_cells(index);
    out.name = get_name(index);
    if (column.is_numeric()) {
      store_numbers(column, out);
      return "";
    }
    const ValueCounts counts = count_values(column);
    const auto is_single_text = [](const auto& entry) {
      return entry.second == 1 && Cell{std::bit_cast<double>(entry.first)}.is_text();
    };
    if (column.number_count >= column.text_count &&
        (counts.size() > kMaxMixedCategoryCount || std::ranges::any_of(counts, is_single_text))) {
      return describe_text(index, column) + " among numbers";
    }
    const std::size_t value_count = column.number_count + column.text_count;
    const bool is_identifier =
        2 * counts.size() > value_count && (counts.size() > 10 || counts.size() == rows_.size());
    if (is_identifier || counts.size() > kMaxCategoryCount) {
      return fmt::format("{} is an identifier or free text, with {} distinct values in {} rows",
                         describe_column(index), counts.size(), value_count);
    }
    store_categories(column, counts, out);
    return "";
  }

  void report_unusable_columns(const Table& table, std::vector<std::string>& errors) const {
    std::vector<std::string> usable_names;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (errors[i].empty()) usable_names.push_back(table.features[i].name);
    }
    std::erase(errors, "");
    if (errors.empty()) return;
    errors.resize(std::min(errors.size(), kMaxListedColumns));
    const bool has_example = !usable_names.empty() && usable_names.size() <= kMaxListedColumns;
    grid_.throw_read_error(fmt::format(
        "{}. Correct the table, or list the other columns in task.feature_columns{}",
        fmt::join(errors, "; "), has_example ? fmt::format(" = {}", usable_names) : ""));
  }

  const TableSettings& settings_;
  CellGrid grid_;
  TableLayout layout_;
  std::vector<std::size_t> rows_;  ///< Indices of the labelled rows
};

}  // namespace

Table read_table(const std::filesystem::path& path, const TableSettings& settings,
                 LabelType label_type) {
  return TableReader(path, settings).read(label_type);
}

}  // namespace airsum::learning
