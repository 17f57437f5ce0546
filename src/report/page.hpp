// The data model of a report, which page.js renders.

#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <vector>

namespace airsum::report {

inline constexpr double kMissingValue = std::numeric_limits<double>::quiet_NaN();

/// The maximum number of distinguishable lines in a plot.
constexpr std::size_t kMaxLineCount = 8;

enum class Scale : std::uint8_t { linear, log, integer };
enum class Mark : std::uint8_t { line, reference, dots, bars, cells };

struct Axis {
  std::string label;
  Scale scale = Scale::linear;
  std::vector<std::string>
      categories{};  ///< If not empty, a coordinate is an index into this vector
};

/// The band or error bar spans `low` to `high`: along y, or along x if the y axis is categorical.
struct DataPoint {
  double x;
  double y;
  double low = kMissingValue;
  double high = kMissingValue;
};

struct Series {
  std::string name;
  Mark mark;
  std::vector<DataPoint> points{};
  int colour_index = 0;  ///< Index of the series before empty series were removed
};

struct Plot {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::string note{};
};

using TableRow = std::vector<std::string>;

struct ReportTable {
  std::string title;
  std::vector<TableRow> rows;  ///< The first row is the header
};

struct Page {
  std::string title;
  std::vector<std::string> sentences;
  std::vector<ReportTable> leading_tables;  ///< Above the plots
  std::vector<Plot> plots;
  std::vector<ReportTable> trailing_tables;

  /// Removes the points that the axes cannot represent, then empty series. Skips a plot with only
  /// reference lines.
  void add_plot(Plot plot);
};

std::string render_json(const Page& page);

/// Returns a self-contained HTML document. If `is_live`, it polls its server for page.json.
std::string render_html(const std::string& json, bool is_live);

}  // namespace airsum::report
