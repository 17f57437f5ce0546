#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>
#include "cli/console.hpp"

namespace airsum::cli {

using TableRow = std::vector<std::string>;

/// Writes to standard output. The first column is left-aligned, and the others are right-aligned.
inline void print_table(const std::vector<TableRow>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TableRow& row : rows) {
    for (std::size_t column_index = 0; column_index < row.size(); ++column_index)
      widths[column_index] = std::max(widths[column_index], row[column_index].size());
  }
  for (const TableRow& row : rows) {
    print_output("{:<{}}", row.front(), widths.front());
    for (std::size_t column_index = 1; column_index < row.size(); ++column_index)
      print_output("  {:>{}}", row[column_index], widths[column_index]);
    print_output("\n");
  }
  print_output("\n");
}

}  // namespace airsum::cli
