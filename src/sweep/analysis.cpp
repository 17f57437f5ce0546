#include "sweep/analysis.hpp"

#include <fmt/format.h>

#include "config/value_types.hpp"
#include "io/csv.hpp"
#include "records/columns.hpp"
#include "records/file_names.hpp"
#include "sweep/trial_series.hpp"

namespace airsum::sweep {
namespace {

constexpr const char* kStatisticsColumns =
    "count,mean,mean_low,mean_high,median,median_low,median_high,q10,q90";

void append_statistics(std::string& row, const SummaryStatistics& statistics) {
  const auto to_cell = [&](double value) {
    return statistics.count == 0 || std::isnan(value) ? std::nullopt : std::optional(value);
  };
  row += fmt::format(",{}", statistics.count);
  io::append_csv_cells(
      row, {to_cell(statistics.mean), to_cell(statistics.mean_interval[0]),
            to_cell(statistics.mean_interval[1]), to_cell(statistics.median),
            to_cell(statistics.median_interval[0]), to_cell(statistics.median_interval[1]),
            to_cell(statistics.deciles[0]), to_cell(statistics.deciles[1])});
}

/// Returns the mean of the values that are not NaN.
double compute_nan_mean(std::span<const float> values) {
  double sum = 0;
  double count = 0;
  for (const float value : values) {
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return sum / count;
}

template <std::vector<float> TrialTrace::* Values>
double get_round_value(const TrialSeries& series, std::size_t round) {
  const std::vector<float>& values = series.trace.*Values;
  return round <= values.size() ? values[round - 1] : kNoValue;
}

/// A column of rounds.csv whose mean over the trials is in curves.csv. Energies and air time are
/// cumulative there.
struct CurveColumn {
  records::RoundColumnId column;
  double (*get_value)(const TrialSeries& series, std::size_t round);
};

constexpr auto kCurveColumns = std::to_array<CurveColumn>({
    {"energy_j",
     [](const TrialSeries& series, std::size_t round) { return series.payload_j[round]; }},
    {"signalling_j",
     [](const TrialSeries& series, std::size_t round) {
       return series.total_j[round] - series.payload_j[round];
     }},
    {"bound", get_round_value<&TrialTrace::bounds>},
    {"nmse_db", get_round_value<&TrialTrace::nmse_db>},
    {"latency_s", get_round_value<&TrialTrace::latency_s>},
    {"power_w", get_round_value<&TrialTrace::power_w>},
    {"air_time_s",
     [](const TrialSeries& series, std::size_t round) { return series.air_time_s[round]; }},
});

std::string format_curves_header(const std::string& point_columns) {
  std::string header = fmt::format("{},round,{}", point_columns, kStatisticsColumns);
  for (const CurveColumn& curve : kCurveColumns) header += fmt::format(",{}", curve.column->name);
  return header + '\n';
}

class PointAnalysis {
 public:
  PointAnalysis(const Grid& grid, const Point& point, const Journal& journal)
      : sweep_table_(grid.table),
        round_count_(point.get_round_count()),
        evaluation_period_(point.get_evaluation_period()),
        has_digital_point_(std::ranges::any_of(grid.points, &Point::uses_digital_uplink)),
        row_prefix_(std::to_string(&point - grid.points.data() + 1)) {
    for (const std::string& label : point.labels) {
      row_prefix_ +=
          ',' +
          (config::NumberType{-1e300, 1e300}.parse(label) ? label : io::quote_csv_cell(label));
    }
    trials_.reserve(point.get_trial_count());
    for (std::size_t n = 0; n < point.get_trial_count(); ++n)
      trials_.emplace_back(journal.read_trial(point.first_trial + n));
  }

  std::vector<std::string> headings;
  std::vector<std::string> medians;

  [[nodiscard]] std::optional<int> find_min_sender_count() const {
    std::optional<int> min_count;
    for (const TrialSeries& series : trials_) {
      if (const auto count = series.trace.min_sender_count)
        min_count = std::min(min_count.value_or(*count), *count);
    }
    return min_count;
  }

  std::string format_results() {
    const auto divide_by_rounds = [](double joules, const TrialSeries& series) {
      return joules / static_cast<double>(series.get_round_count());
    };
    add_result("final", {}, summarise_metric([&](const TrialSeries& series) {
                 return series.get_last_score(round_count_);
               }),
               "Final");
    add_result("floor", {}, summarise_floor(), "Floor");
    add_result("diverged", {}, summarise_metric([](const TrialSeries& series) {
                 return series.has_diverged() ? 1 : 0;
               }));
    add_result("failed", {}, summarise_metric([](const TrialSeries& series) {
                 return series.trace.status == records::TrialStatus::failed ? 1 : 0;
               }));
    add_result("energy_a_round_j", {}, summarise_metric([&](const TrialSeries& series) {
                 return divide_by_rounds(series.payload_j.back(), series);
               }),
               "J per round");
    add_result("signalling_a_round_j", {}, summarise_metric([&](const TrialSeries& series) {
                 return divide_by_rounds(series.total_j.back() - series.payload_j.back(), series);
               }));
    if (has_digital_point_) {
      add_result("latency_s", {}, summarise_metric([](const TrialSeries& series) {
                   return compute_nan_mean(series.trace.latency_s);
                 }),
                 "Latency s");
      add_result("power_w", {}, summarise_metric([](const TrialSeries& series) {
                   return compute_nan_mean(series.trace.power_w);
                 }),
                 "Power W");
      add_result("device_power_w", {}, summarise_metric([](const TrialSeries& series) {
                   return compute_nan_mean(series.trace.device_power_w);
                 }));
    }
    for (const double target : sweep_table_.targets) {
      const auto summarise_cost_to_target = [&](const auto& get_cost) {
        return summarise_metric([&](const TrialSeries& series) {
          return series.find_target_round(target) > 0
                     ? get_cost(series, series.find_target_round(target))
                     : kInfinity;
        });
      };
      add_result("rounds_to", target,
                 summarise_cost_to_target([](const TrialSeries& /*series*/, std::size_t n) {
                   return static_cast<double>(n);
                 }),
                 fmt::format("Rounds to {}", target));
      add_result("air_time_to_s", target,
                 summarise_cost_to_target([](const TrialSeries& series, std::size_t n) {
                   return series.air_time_s[n];
                 }));
      add_result("energy_to_j", target,
                 summarise_cost_to_target(
                     [](const TrialSeries& series, std::size_t n) { return series.payload_j[n]; }));
      add_result("total_energy_to_j", target,
                 summarise_cost_to_target(
                     [](const TrialSeries& series, std::size_t n) { return series.total_j[n]; }),
                 fmt::format("J to {}", target));
    }
    for (const double budget_j : sweep_table_.budgets_j) {
      add_result("score_within", budget_j, summarise_metric([&](const TrialSeries& series) {
                   return series.get_score_within_budget(budget_j);
                 }));
    }
    add_result("smoothness", {}, summarise_metric([](const TrialSeries& series) {
                 return series.trace.smoothness.value_or(kNoValue);
               }));
    add_result("convexity", {}, summarise_metric([](const TrialSeries& series) {
                 return series.trace.convexity.value_or(kNoValue);
               }));
    headings.emplace_back("Finished");
    medians.push_back(fmt::format(
        "{}/{}",
        std::ranges::count(trials_, records::TrialStatus::finished,
                           [](const TrialSeries& series) { return series.trace.status; }),
        trials_.size()));
    return std::move(results_);
  }

  std::string format_curves() {
    std::string rows;
    for (std::size_t round = 1; round <= round_count_; ++round) {
      const auto has_round = [&](const TrialSeries& series) {
        return round <= series.get_round_count();
      };
      if (std::ranges::none_of(trials_, has_round)) break;
      if (std::ranges::none_of(trials_, [&](const TrialSeries& series) {
            return has_round(series) && !std::isnan(series.trace.scores[round - 1]);
          }))
        continue;

      rows += fmt::format("{},{}", row_prefix_, round);
      append_statistics(rows, summarise_metric([&](const TrialSeries& series) {
                          return series.get_score(round);
                        }));
      for (const CurveColumn& curve : kCurveColumns)
        io::append_csv_cells(rows, {average_over_trials(curve, round)});
      rows += '\n';
    }
    return rows;
  }

  [[nodiscard]] std::string format_trials() const {
    std::string rows;
    for (int trial = 1; const TrialSeries& series : trials_) {
      rows += fmt::format("{},{},{},{}", row_prefix_, trial++,
                          records::get_status_name(series.trace.status), series.get_round_count());
      io::append_csv_cells(rows, {series.get_last_score(round_count_), series.payload_j.back(),
                                  series.total_j.back() - series.payload_j.back()});
      rows += ',' + io::quote_csv_cell(series.trace.reason) + '\n';
    }
    return rows;
  }

 private:
  /// Averages over the trials that reached `round`. Empty if any of them has no value.
  [[nodiscard]] std::optional<double> average_over_trials(const CurveColumn& curve,
                                                          std::size_t round) const {
    double sum = 0;
    double trial_count = 0;
    for (const TrialSeries& series : trials_) {
      if (round > series.get_round_count()) continue;
      sum += curve.get_value(series, round);
      ++trial_count;
    }
    return std::isnan(sum) ? std::nullopt : std::optional(sum / trial_count);
  }

  template <class Getter>
  SummaryStatistics summarise_metric(const Getter& get_value) {
    values_.clear();
    for (const TrialSeries& series : trials_) values_.push_back(get_value(series));
    return compute_summary_statistics(values_);
  }

  /// Pools the last 20% of the rounds. They are correlated, so no confidence intervals are given.
  SummaryStatistics summarise_floor() {
    values_.clear();
    for (const TrialSeries& series : trials_) {
      for (std::size_t round = round_count_ * 4 / 5 + 1; round <= round_count_; ++round) {
        const bool is_evaluated = round % evaluation_period_ == 0 || round == round_count_;
        if (is_evaluated) values_.push_back(series.get_score(round));
      }
    }
    SummaryStatistics statistics = compute_summary_statistics(values_);
    statistics.mean_interval = statistics.median_interval = {kNoValue, kNoValue};
    return statistics;
  }

  void add_result(const char* quantity, std::optional<double> threshold,
                  const SummaryStatistics& statistics, const std::string& heading = "") {
    results_ += fmt::format("{},{}", row_prefix_, quantity);
    io::append_csv_cells(results_, {threshold});
    append_statistics(results_, statistics);
    results_ += '\n';
    if (heading.empty()) return;
    headings.push_back(heading);
    medians.push_back(statistics.count == 0 ? "" : fmt::format("{:.3g}", statistics.median));
  }

  const config::SweepTable& sweep_table_;
  std::size_t round_count_;
  std::size_t evaluation_period_;
  bool has_digital_point_;  ///< Whether any point of the grid uses the digital uplink
  std::string row_prefix_;  ///< The point number and axis labels
  std::vector<TrialSeries> trials_;
  std::vector<double> values_;
  std::string results_;
};

}  // namespace

Analysis analyse_sweep(const Grid& grid, const Journal& journal,
                       const std::filesystem::path& directory) {
  Analysis result;
  std::vector<std::ptrdiff_t> partial_points;
  std::vector<std::vector<std::string>>& rows = result.rows;
  rows.resize(1);
  for (const auto& axis : grid.table.axes) rows.front().push_back(axis.first);
  std::string columns = "point";
  for (const std::string& name : rows.front()) columns += ',' + name;

  io::AtomicFileWriter results(directory / records::kResultsFileName);
  io::AtomicFileWriter curves(directory / records::kCurvesFileName);
  io::AtomicFileWriter trials(directory / records::kTrialsFileName);
  results.get_file().append(fmt::format("{},quantity,at,{}\n", columns, kStatisticsColumns));
  curves.get_file().append(format_curves_header(columns));
  trials.get_file().append(columns + ",trial,status,rounds,score,energy_j,signalling_j,reason\n");
  for (const Point& point : grid.points) {
    PointAnalysis analysis(grid, point, journal);
    results.get_file().append(analysis.format_results());
    curves.get_file().append(analysis.format_curves());
    trials.get_file().append(analysis.format_trials());
    if (const auto count = analysis.find_min_sender_count()) {
      result.min_sender_count = std::min(result.min_sender_count.value_or(*count), *count);
      if (*count < point.get_device_count() && !point.uses_digital_uplink())
        partial_points.push_back(&point - grid.points.data() + 1);
    }
    if (rows.size() == 1)
      rows.front().insert(rows.front().end(), analysis.headings.begin(), analysis.headings.end());
    rows.push_back(point.labels);
    rows.back().insert(rows.back().end(), analysis.medians.begin(), analysis.medians.end());
  }
  for (io::AtomicFileWriter* file : {&results, &curves, &trials}) file->commit();
  if (!partial_points.empty()) {
    result.warnings.push_back(
        {"missing_devices",
         fmt::format("applied rounds had fewer senders than devices at the points {}",
                     fmt::join(partial_points, ", "))});
  }
  return result;
}

}  // namespace airsum::sweep
