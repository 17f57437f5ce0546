#include "io/csv.hpp"

#include <csv.h>
#include <fmt/compile.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>

#include "core/error.hpp"
#include "io/files.hpp"

namespace airsum::io {
namespace {

class CsvParser {
 public:
  CsvParser(char separator, const CsvRowCallback& on_row) : on_row_(on_row) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
  }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  // Rows are passed to the callback between libcsv calls, so that no exception unwinds through C
  // code.
  void parse(std::string_view text) {
    constexpr std::size_t kChunkSize = 1 << 14;
    for (std::size_t offset = 0; offset < text.size(); offset += kChunkSize) {
      csv_parse(&parser_, &text[offset], std::min(kChunkSize, text.size() - offset), handle_cell,
                handle_row, this);
      flush_rows();
    }
  }

  /// Flushes a last row without a line terminator.
  void finish() {
    csv_fini(&parser_, handle_cell, handle_row, this);
    flush_rows();
  }

 private:
  static void handle_cell(void* text, std::size_t size, void* self) {
    std::string& cell = static_cast<CsvParser*>(self)->cells_.emplace_back(
        size == 0 ? "" : static_cast<const char*>(text), size);
    boost::trim_if(cell, [](char c) { return c == ' ' || c == '\t'; });
  }

  static void handle_row(int terminator, void* self) {
    CsvParser& parser = *static_cast<CsvParser*>(self);
    if (std::exchange(parser.last_terminator_, terminator) == '\r' && terminator == '\n' &&
        parser.cells_.empty())
      return;
    if (std::ranges::all_of(parser.cells_, &std::string::empty)) parser.cells_.clear();
    ++parser.row_number_;
    if (parser.cells_.empty()) return;
    parser.cells_.reserve(
        parser.rows_.emplace_back(parser.row_number_, std::exchange(parser.cells_, {}))
            .second.capacity());
  }

  void flush_rows() {
    for (auto& [row_number, cells] : std::exchange(rows_, {})) on_row_(row_number, cells);
  }

  csv_parser parser_{};
  const CsvRowCallback& on_row_;
  std::vector<std::string> cells_;
  std::vector<std::pair<std::size_t, std::vector<std::string>>> rows_;
  std::size_t row_number_ = 0;
  int last_terminator_ = 0;
};

/// Returns the largest number of rows that `separator` splits into the same number of cells,
/// counted with or without trailing empty cells. A row whose only non-empty cell is the first does
/// not count.
std::size_t count_equal_width_rows(std::string_view text, char separator) {
  std::map<std::size_t, std::size_t> row_count_by_width;
  std::map<std::size_t, std::size_t> row_count_by_trimmed_width;
  std::size_t max_row_count = 0;
  const CsvRowCallback count_row = [&](std::size_t /*row_number*/,
                                       std::vector<std::string>& cells) {
    std::size_t trimmed_width = cells.size();
    while (trimmed_width > 1 && cells[trimmed_width - 1].empty()) --trimmed_width;
    if (trimmed_width == 1) return;
    max_row_count = std::max({max_row_count, ++row_count_by_width[cells.size()],
                              ++row_count_by_trimmed_width[trimmed_width]});
  };
  CsvParser parser(separator, count_row);
  parser.parse(text);
  parser.finish();
  return max_row_count;
}

/// A separator replaces one of higher priority if it gives over twice as many rows of equal width.
/// The comma has the lowest priority, because it may also be a decimal separator.
char find_separator(std::string_view text) {
  if (text.find_first_of("\t;|") == std::string_view::npos) return ',';
  char best_separator = ',';
  std::size_t best_row_count = 0;
  for (const char separator : {'\t', ';', '|', ','}) {
    const std::size_t row_count = count_equal_width_rows(text, separator);
    if (row_count <= 2 * best_row_count) continue;
    best_separator = separator;
    best_row_count = row_count;
  }
  return best_separator;
}

}  // namespace

void read_csv(const std::filesystem::path& path, std::size_t max_bytes,
              const CsvRowCallback& on_row, bool is_growing) {
  const File file = File::open(path);
  const std::size_t size = file.get_checked_size(max_bytes);
  std::optional<CsvParser> parser;
  std::string chunk;
  for (std::size_t offset = 0; offset < size; offset += chunk.size()) {
    chunk.resize(std::min<std::size_t>(1 << 20, size - offset));
    file.read(offset, chunk.data(), chunk.size());
    std::string_view text = chunk;
    if (offset == 0 && text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    if (text.contains('\0')) {
      file.throw_read_error("it is not text in UTF-8; save it as CSV UTF-8");
    }
    if (!parser) parser.emplace(find_separator(text), on_row);
    parser->parse(text);
  }
  if (parser && !is_growing) parser->finish();
}

std::string quote_csv_cell(const std::string& text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0;
  return fmt::format(R"("{}{}")", is_formula ? "'" : "",
                     boost::replace_all_copy(text, "\"", "\"\""));
}

void append_csv_cells(std::string& row, std::initializer_list<std::optional<double>> values) {
  for (const std::optional<double> value : values) {
    row += ',';
    if (value) fmt::format_to(std::back_inserter(row), FMT_COMPILE("{}"), *value);
  }
}

}  // namespace airsum::io
