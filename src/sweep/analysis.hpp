#pragma once

#include "sweep/grid.hpp"
#include "sweep/journal.hpp"

namespace airsum::sweep {

struct Analysis {
  std::vector<std::vector<std::string>> rows;  ///< A header row, then the medians of each point
  std::optional<int> min_sender_count;
  std::vector<Warning> warnings;
};

/// Writes results.csv, curves.csv and trials.csv.
Analysis analyse_sweep(const Grid& grid, const Journal& journal,
                       const std::filesystem::path& directory);

}  // namespace airsum::sweep
