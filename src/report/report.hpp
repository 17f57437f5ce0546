#pragma once

#include "calibration/calibration.hpp"
#include "report/page.hpp"

namespace airsum::report {

/// Builds the report of a run, which can be in progress, a sweep or a calibration. Throws
/// InputError for any other directory and for corrupt files.
Page build_page(const std::filesystem::path& directory);

void write_report(const std::filesystem::path& directory);

/// Returns the node table and the link table. The second row of each has the units.
std::vector<ReportTable> make_calibration_tables(const calibration::Calibration& measurements);

}  // namespace airsum::report
