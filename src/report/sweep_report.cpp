// The report of a sweep, from curves.csv and results.csv.

#include <fmt/format.h>

#include <set>

#include "config/value_types.hpp"
#include "records/file_names.hpp"
#include "report/bins.hpp"
#include "report/sections.hpp"

namespace airsum::report {
namespace {

constexpr std::size_t kMaxCurveCount = 12;
constexpr std::size_t kMaxCategoryCount = 40;
constexpr std::size_t kMaxListedPoints = 500;
constexpr const char* kIntervalNote = "Medians with 95% confidence intervals.";

/// The quantities of results.csv in the table of medians.
constexpr auto kListedQuantities = std::to_array<std::string_view>(
    {"final", "floor", "rounds_to", "total_energy_to_j", "latency_s", "power_w"});

/// The `quantity` and `at` columns of results.csv. `at` is a target or a budget, or 0 if empty.
using Quantity = std::pair<std::string, double>;

DataPoint read_median(const CsvRecord& row, double x, double factor) {
  return {x, factor * row["median"], factor * row["median_low"], factor * row["median_high"]};
}

struct PointResults {
  TableRow labels;
  std::map<Quantity, DataPoint> results;

  [[nodiscard]] DataPoint get_result(const Quantity& quantity) const {
    return results.contains(quantity) ? results.at(quantity) : DataPoint{0, kMissingValue};
  }
};

Series& find_or_add_series(std::vector<Series>& series_list, const std::string& name) {
  const auto found = std::ranges::find(series_list, name, &Series::name);
  return found != series_list.end() ? *found : series_list.emplace_back(Series{name, Mark::line});
}

class SweepPlotter {
 public:
  explicit SweepPlotter(const ReportInput& input)
      : input_(input), is_accuracy_(input.summary.at("score") == "accuracy") {
    CsvRecord::read_file(input.path / records::kResultsFileName,
                         std::bind_front(&SweepPlotter::add_row, this));
    if (points_.empty()) throw InputError(input.path.string() + " has no rows in results.csv");
    // The x axis of the result plots is the numeric sweep axis with the most steps.
    std::size_t max_step_count = 1;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      std::set<std::optional<double>> steps;
      for (const auto& [point_number, point] : points_) steps.insert(parse_axis_value(point, axis));
      if (steps.contains(std::nullopt) || steps.size() <= max_step_count) continue;
      max_step_count = steps.size();
      x_axis_index_ = axis;
    }
  }

  void add_curve_plots(Page& page) const {
    const Scale scale = is_accuracy_ ? Scale::linear : Scale::log;
    const Axis rounds{"Round", is_accuracy_ ? Scale::integer : Scale::log};
    const Axis score = make_score_axis(is_accuracy_);
    std::array plots{Plot{"Learning", rounds, score, {}, kIntervalNote},
                     Plot{"Learning against energy",
                          {"Energy of all devices, with signalling (J)", Scale::log},
                          score,
                          {}},
                     Plot{"Learning against air time", {"Air time (s)", scale}, score, {}},
                     Plot{"Error of the mean", rounds, {"Mean NMSE (dB)"}, {}},
                     Plot{"Latency", rounds, {"Mean latency (s)"}, {}},
                     Plot{"Power", rounds, {"Mean power (W)", Scale::log}, {}}};
    const RoundBins bins(std::max(input_.config.round_count, 1000));
    const auto stride = static_cast<int>(ceil_div(points_.size(), kMaxCurveCount));
    std::pair<int, std::size_t> previous_bin;
    CsvRecord::read_file(input_.path / records::kCurvesFileName, [&](const CsvRecord& row) {
      const int point = row.get_positive_integer("point");
      const int round = row.get_positive_integer("round");
      if ((point - 1) % stride != 0 || !points_.contains(point)) return;
      const std::size_t bin = round > bins.get_first_round(bins.size() - 1)
                                  ? bins.size() + std::lround(300 * std::log(round))
                                  : bins.find_bin(round);
      if (std::exchange(previous_bin, {point, bin}) == std::pair(point, bin)) return;
      const double energy_j = row["energy_j"] + row["signalling_j"];
      const std::array data_points{
          read_median(row, round, get_score_scale()),
          read_median(row, energy_j, get_score_scale()),
          read_median(row, row["air_time_s"] > 0 ? row["air_time_s"] : kMissingValue,
                      get_score_scale()),
          DataPoint{1.0 * round, row["nmse_db"]},
          DataPoint{1.0 * round, row["latency_s"]},
          DataPoint{1.0 * round, row["power_w"]}};
      const std::string name = make_point_name(points_.at(point));
      for (std::size_t n = 0; n < plots.size(); ++n)
        find_or_add_series(plots[n].series, name).points.push_back(data_points[n]);
    });
    if (stride > 1) plots[0].note += fmt::format(" One point in {} is drawn.", stride);
    for (const Plot& plot : plots) page.add_plot(plot);
  }

  void add_result_plots(Page& page) const {
    add_result_plot("Final score", {"final", 0}, make_score_axis(is_accuracy_), page);
    Plot budgets{"Score within an energy budget",
                 {"Budget (J)", Scale::log},
                 make_score_axis(is_accuracy_),
                 {},
                 kIntervalNote};
    for (const auto& [quantity, data_point] : points_.begin()->second.results) {
      const std::string target = fmt::format(" to {:g}", quantity.second);
      if (quantity.first == "rounds_to")
        add_result_plot("Rounds" + target, quantity, {"Rounds", Scale::log}, page);
      if (quantity.first == "total_energy_to_j") {
        add_result_plot("Energy" + target, quantity, {"Energy, with signalling (J)", Scale::log},
                        page);
      }
      if (quantity.first == "air_time_to_s")
        add_result_plot("Air time" + target, quantity, {"Air time (s)", Scale::log}, page);
      if (quantity.first != "score_within" || points_.size() > kMaxCurveCount) continue;
      for (const auto& [point_number, point] : points_) {
        find_or_add_series(budgets.series, make_point_name(point))
            .points.push_back(point.get_result(quantity));
      }
    }
    page.add_plot(budgets);
    Plot power{"Power against latency",
               {"Mean latency (s)", Scale::log},
               {"Mean power (W)", Scale::log},
               {}};
    for (const auto& [point_number, point] : points_) {
      DataPoint& data_point =
          find_or_add_series(power.series, make_point_name(point, x_axis_index_))
              .points.emplace_back(point.get_result({"power_w", 0}));
      data_point.x = point.get_result({"latency_s", 0}).y;
    }
    if (power.series.size() <= kMaxCurveCount) page.add_plot(power);
  }

  void add_overview(Page& page) const {
    const auto get_ranking_key = [&](const auto& entry) {
      const double score = entry.second.get_result({"final", 0}).y;
      return std::fmax(is_accuracy_ ? score : -score, -1e300);
    };
    const auto describe_result = [&](const PointResults& point) {
      const double score = point.get_result({"final", 0}).y;
      return fmt::format(
          "{}, at {}", make_point_name(point),
          is_accuracy_ ? fmt::format("{:.2f}%", score) : fmt::format("{:.2e}", score));
    };
    const auto [worst, best] = std::ranges::minmax_element(points_, {}, get_ranking_key);
    page.sentences.push_back(fmt::format("The sweep ran {} trials at {} points.",
                                         get_json_number(input_.summary, "trials"),
                                         points_.size()));
    page.sentences.push_back(
        fmt::format("The best median {} is that of {}, and the worst that of {}.",
                    is_accuracy_ ? "accuracy" : "gap", describe_result(best->second),
                    describe_result(worst->second)));
    if (unfinished_trial_count_ > 0) {
      page.sentences.push_back(
          fmt::format("{:.0f} trials diverged or failed; trials.csv has the reasons.",
                      unfinished_trial_count_));
    }
  }

  [[nodiscard]] ReportTable make_median_table() const {
    ReportTable table{points_.size() > kMaxListedPoints
                          ? fmt::format("Medians of the first {} points", kMaxListedPoints)
                          : "Medians",
                      {axes_}};
    std::vector<Quantity> listed_quantities;
    for (const auto& [quantity, data_point] : points_.begin()->second.results) {
      if (!std::ranges::contains(kListedQuantities, quantity.first)) continue;
      listed_quantities.push_back(quantity);
      table.rows[0].push_back(quantity.first +
                              (quantity.second > 0 ? fmt::format(" {:g}", quantity.second) : ""));
    }
    for (const auto& [point_number, point] : points_) {
      if (table.rows.size() > kMaxListedPoints) break;
      TableRow& row = table.rows.emplace_back(point.labels);
      for (const Quantity& quantity : listed_quantities) {
        const double value = point.get_result(quantity).y;
        row.push_back(std::isnan(value) ? "" : fmt::format("{:.4g}", value));
      }
    }
    return table;
  }

 private:
  [[nodiscard]] double get_score_scale() const { return is_accuracy_ ? 100 : 1; }

  static std::optional<double> parse_axis_value(const PointResults& point, std::size_t axis) {
    return config::NumberType{-1e300, 1e300}.parse(point.labels[axis]);
  }

  [[nodiscard]] std::string make_point_name(const PointResults& point,
                                            std::optional<std::size_t> omitted_axis = {}) const {
    TableRow parts;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (axis == omitted_axis) continue;
      const std::string key = axes_[axis].substr(axes_[axis].rfind('.') + 1);
      parts.push_back((parse_axis_value(point, axis) ? key + " " : "") + point.labels[axis]);
    }
    return parts.empty() ? "all trials" : fmt::format("{}", fmt::join(parts, ", "));
  }

  void add_row(const CsvRecord& row) {
    const std::size_t end = std::max<std::size_t>(row.find_column("quantity"), 1);
    if (points_.empty())
      axes_.assign(row.get_column_names().begin() + 1,
                   row.get_column_names().begin() + static_cast<std::ptrdiff_t>(end));
    PointResults& point = points_[row.get_positive_integer("point")];
    while (point.labels.size() < axes_.size())
      point.labels.emplace_back(row.get_text(1 + point.labels.size()));
    const std::string name(row.get_text("quantity"));
    const bool is_score = name == "final" || name == "floor" || name == "score_within";
    const double threshold = std::fmax(row["at"], 0);
    point.results[{name, threshold}] =
        read_median(row, threshold, is_score ? get_score_scale() : 1);
    if (name == "diverged" || name == "failed")
      unfinished_trial_count_ += row["mean"] * row["count"];
  }

  void add_result_plot(const std::string& title, const Quantity& quantity, const Axis& axis,
                       Page& page) const {
    const std::string note =
        std::string(kIntervalNote) + " Points that never reach the target are not drawn.";
    if (const std::optional<std::size_t> x_axis = x_axis_index_) {
      Plot plot{title, {axes_[*x_axis]}, axis, {}, note};
      for (const auto& [point_number, point] : points_) {
        DataPoint& data_point = find_or_add_series(plot.series, make_point_name(point, x_axis))
                                    .points.emplace_back(point.get_result(quantity));
        data_point.x = parse_axis_value(point, *x_axis).value_or(kMissingValue);
      }
      if (plot.series.size() <= kMaxCurveCount) return page.add_plot(plot);
    }
    if (points_.size() > kMaxCategoryCount) return;
    Plot plot{title, axis, {""}, {{"Median", Mark::dots}}, note};
    for (const auto& [point_number, point] : points_) {
      const DataPoint data_point = point.get_result(quantity);
      plot.series[0].points.push_back({data_point.y, static_cast<double>(plot.y.categories.size()),
                                       data_point.low, data_point.high});
      plot.y.categories.push_back(make_point_name(point));
    }
    page.add_plot(plot);
  }

  const ReportInput& input_;
  bool is_accuracy_;
  TableRow axes_;
  std::map<int, PointResults> points_;
  std::optional<std::size_t> x_axis_index_;
  double unfinished_trial_count_ = 0;
};

}  // namespace

void add_sweep_report(const ReportInput& input, Page& page) {
  if (input.summary.empty()) {
    throw InputError("the sweep in " + input.path.string() +
                     " has not ended; pass --resume to run the remaining trials");
  }
  const SweepPlotter plotter(input);
  plotter.add_overview(page);
  plotter.add_curve_plots(page);
  plotter.add_result_plots(page);
  page.trailing_tables.push_back(plotter.make_median_table());
}

}  // namespace airsum::report
