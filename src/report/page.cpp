#include "report/page.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <utility>

#include "io/embedded_files.hpp"
#include "io/json.hpp"

namespace airsum::report {
namespace {

using io::Json;

bool is_plottable(const Axis& axis, double value) {
  return std::isfinite(value) && (axis.scale != Scale::log || value > 0);
}

Json convert_to_json(const Axis& axis) {
  constexpr std::array kScales{"linear", "log", "whole"};
  return {{"label", axis.label},
          {"scale", kScales.at(std::to_underlying(axis.scale))},
          {"names", axis.categories}};
}

/// The points are encoded as CSV rows, which are shorter than JSON arrays.
Json convert_to_json(const Series& series) {
  constexpr std::array kMarks{"line", "guide", "dots", "bars", "cells"};
  std::string points_csv;
  for (const auto& [x, y, low, high] : series.points) {
    fmt::format_to(std::back_inserter(points_csv), "{:.8g},{:.6g}", x, y);
    if (std::isfinite(low) && std::isfinite(high) && low < high) {
      fmt::format_to(std::back_inserter(points_csv), ",{:.6g},{:.6g}", low, high);
    }
    points_csv += '\n';
  }
  return {{"name", series.name},
          {"mark", kMarks.at(std::to_underlying(series.mark))},
          {"colour", series.colour_index},
          {"dots", points_csv}};
}

Json convert_to_json(const std::vector<ReportTable>& tables) {
  Json elements = Json::array();
  for (const auto& [title, rows] : tables) {
    if (rows.size() > 1) elements.push_back({{"title", title}, {"rows", rows}});
  }
  return elements;
}

}  // namespace

void Page::add_plot(Plot plot) {
  for (int index = 0; Series& series : plot.series) {
    series.colour_index = index++;
    std::erase_if(series.points, [&](const DataPoint& point) {
      return !is_plottable(plot.x, point.x) || !is_plottable(plot.y, point.y);
    });
  }
  std::erase_if(plot.series, [](const Series& series) { return series.points.empty(); });
  const auto is_reference = [](const Series& series) { return series.mark == Mark::reference; };
  if (!std::ranges::all_of(plot.series, is_reference)) plots.push_back(std::move(plot));
}

std::string render_json(const Page& page) {
  Json plots = Json::array();
  for (const Plot& plot : page.plots) {
    Json elements = Json::array();
    for (const Series& series : plot.series) elements.push_back(convert_to_json(series));
    plots.push_back({{"title", plot.title},
                     {"note", plot.note},
                     {"x", convert_to_json(plot.x)},
                     {"y", convert_to_json(plot.y)},
                     {"series", elements}});
  }
  const Json json{{"title", page.title},
                  {"sentences", page.sentences},
                  {"leading", convert_to_json(page.leading_tables)},
                  {"plots", plots},
                  {"trailing", convert_to_json(page.trailing_tables)}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string render_html(const std::string& json, bool is_live) {
  return fmt::format(fmt::runtime(io::get_embedded_file("page.html")),
                     fmt::arg("style", io::get_embedded_file("page.css")),
                     fmt::arg("library", io::get_embedded_file("d3.min.js")),
                     fmt::arg("plot", io::get_embedded_file("plot.js")),
                     fmt::arg("page", io::get_embedded_file("page.js")),
                     fmt::arg("data", boost::replace_all_copy(json, "<", "\\u003c")),
                     fmt::arg("live", is_live));
}

}  // namespace airsum::report
