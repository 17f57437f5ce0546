#pragma once

#include "learning/table/cell_grid.hpp"
#include "learning/table/table_settings.hpp"

namespace airsum::learning {

struct TableLayout {
  std::size_t first_data_row = 0;
  std::size_t column_count = 0;
  std::vector<std::string> header;  ///< Empty, or a name for each column
};

/// Classifies the rows as titles, header and data. Throws InputError if a row may be either header
/// or data, or if the data rows differ in length.
TableLayout detect_layout(const CellGrid& grid, const TableSettings& settings);

}  // namespace airsum::learning
