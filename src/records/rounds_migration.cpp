#include "records/rounds_migration.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "records/columns.hpp"

namespace airsum::records {
namespace {

/// The columns of rounds.csv up to checkpoint format 3.
constexpr std::size_t kFormat3ColumnCount = 36;

/// Returns the format-3 cells of `line`. No cell is quoted.
std::string_view get_format3_cells(std::string_view line) {
  std::size_t comma_count = 0;
  return {line.begin(), std::ranges::find_if(line, [&](char character) {
            return character == ',' && ++comma_count == kFormat3ColumnCount;
          })};
}

}  // namespace

void migrate_rounds_file(const std::filesystem::path& directory, Checkpoint& checkpoint) {
  const auto size = checkpoint.table_sizes.find(kRoundsFileName);
  if (checkpoint.format > 3 || size == checkpoint.table_sizes.end() || size->second == 0) return;
  const std::filesystem::path path = directory / kRoundsFileName;
  const std::string contents = io::read_file(path, SIZE_MAX);
  const std::string& header = CsvRows::get_rounds_header();
  std::string migrated;
  std::uint64_t format3_size = 0;
  for (std::string_view rest = contents; format3_size < size->second;) {
    const std::size_t length = rest.find('\n');
    if (length == std::string_view::npos) {
      throw InputError(
          fmt::format("{} is shorter than at the checkpoint: expected at least {} bytes",
                      path.string(), size->second));
    }
    const std::string_view cells = get_format3_cells(rest.substr(0, length));
    rest.remove_prefix(length + 1);
    format3_size += cells.size() + 1;
    if (!migrated.empty()) {
      migrated.append(cells).append(kRoundColumns.size() - kFormat3ColumnCount, ',') += '\n';
    } else if (cells == get_format3_cells(header)) {
      migrated = header;
    } else {
      throw InputError(fmt::format("cannot resume: the header of {} has changed", path.string()));
    }
  }
  io::write_file(path, {migrated}, true);
  size->second = migrated.size();
}

}  // namespace airsum::records
